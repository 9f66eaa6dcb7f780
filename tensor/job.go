package tensor

import (
	"cmp"
	"slices"
	"sync"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/parallel"
	"github.com/weft-gpu/weft/sys/cu"
)

// kernel is an operation on both devices.
type kernel interface {
	launch(j *job, shape cuda.Shape) error
	// loop returns what does one unit of a job on the CPU device. That has buffers, and so serves one goroutine.
	loop(j *job) func(unit int)
}

// job is an operation on its way to a stream. Its dimensions start as legs, which are put in order and joined,
// and then become a plan.
type job struct {
	s      *cuda.Stream
	onHost bool
	// used is the number of slots.
	used   int
	memory [slots]cuda.Slice[byte]
	legs   []leg
	plan   plan
	// folding is for reductions and scans.
	folding folding
	// units are blocks on a GPU.
	units int
	room  [4]leg
}

// leg is a dimension, with each operand's stride in bytes.
type leg struct {
	length  int
	strides [slots]int
	// folded is set for one that is reduced or scanned.
	folded bool
}

// newJob has a leg for each dimension of a shape, to which the sources broadcast. So does
// dst, unless it lacks those that are folded.
func newJob(s *cuda.Stream, shape []int, folded []bool, dst operand, in []operand) *job {
	j := emptyJob(s, 1+len(in))
	j.enter(0, &dst)
	for i := range in {
		j.enter(1+i, &in[i])
	}
	kept := 0
	for axis, length := range shape {
		l := leg{length: length, folded: folded != nil && folded[axis]}
		if !l.folded || len(dst.shape) == len(shape) {
			l.strides[0], kept = dst.byteStride(kept, len(dst.shape)), kept+1
		}
		for i := range in {
			l.strides[1+i] = in[i].byteStride(axis, len(shape))
		}
		j.legs = append(j.legs, l)
	}
	return j
}

// jobs are so large that collecting them would be a quarter of a small operation's cost.
var jobs = sync.Pool{New: func() any { return new(job) }}

func emptyJob(s *cuda.Stream, used int) *job {
	j := jobs.Get().(*job)
	j.s, j.onHost, j.used, j.legs = s, s.Context().Device().IsCPU(), used, j.room[:0]
	return j
}

func (j *job) free() {
	*j = job{}
	jobs.Put(j)
}

func (j *job) enter(slot int, o *operand) {
	k := &j.plan.tracks[slot]
	*k = track{start: o.start * o.elem, format: o.format()}
	if j.memory[slot] = o.bytes(); o.constant {
		bits := o.bits & (1<<(8*o.elem) - 1)
		for size := o.elem; size < 8; size *= 2 {
			bits |= bits << (8 * size)
		}
		k.start, k.access = int(bits), byConstant
	}
}

// byteStride is for an axis of a, broadcast to a rank.
func (a array) byteStride(axis, rank int) int {
	if axis -= rank - len(a.shape); axis < 0 || a.shape[axis] == 1 {
		return 0
	}
	return a.strides[axis] * a.elem
}

// simplify leaves as few legs as can be, but one at least. They run up through the destination, or else through the sources.
func (j *job) simplify(bySources bool) {
	j.legs = slices.DeleteFunc(j.legs, func(l leg) bool { return l.length == 1 })
	if len(j.legs) == 0 {
		j.legs = append(j.legs, leg{length: 1})
	}
	for i := range j.legs {
		if l := &j.legs[i]; l.strides[0] < 0 && !l.folded {
			for slot := range j.used {
				j.plan.tracks[slot].start += (l.length - 1) * l.strides[slot]
				l.strides[slot] = -l.strides[slot]
			}
		}
	}
	distance := func(l *leg) (sum uint) {
		if !bySources {
			return uint(abs(l.strides[0]))
		}
		for _, stride := range l.strides[1:j.used] {
			sum += uint(abs(stride))
		}
		return sum - 1 // A leg that moves through nothing comes last.
	}
	slices.SortStableFunc(j.legs, func(a, b leg) int { return cmp.Compare(distance(&a), distance(&b)) })
	joined := j.legs[:1]
	for _, l := range j.legs[1:] {
		if last := &joined[len(joined)-1]; last.leadsTo(&l) {
			last.length *= l.length
		} else {
			joined = append(joined, l)
		}
	}
	j.legs = joined
}

// lengthen takes the rows along another leg if they are short. Each row has a cost, which is then more than a stride's.
func (j *job) lengthen(shortOnGPU, shortOnHost int) {
	short := shortOnGPU
	if j.onHost {
		short = shortOnHost
	}
	if i := slices.IndexFunc(j.legs, func(l leg) bool { return l.length >= 16*j.legs[0].length }); i > 0 && j.legs[0].length < short {
		j.move(i, 0)
	}
}

func (l *leg) leadsTo(next *leg) bool {
	for slot, stride := range l.strides {
		if stride*l.length != next.strides[slot] {
			return false
		}
	}
	return l.folded == next.folded
}

// move brings a leg forward.
func (j *job) move(from, to int) {
	l := j.legs[from]
	copy(j.legs[to+1:from+1], j.legs[to:from])
	j.legs[to] = l
}

// trim removes the shortest legs, after the first few, that a plan has no room for.
func (j *job) trim(few int) (extra []leg) {
	for len(j.legs) > 1+maxOuter {
		shortest := slices.MinFunc(j.legs[few:], func(a, b leg) int { return cmp.Compare(a.length, b.length) })
		i := few + slices.Index(j.legs[few:], shortest)
		extra, j.legs = append(extra, shortest), slices.Delete(j.legs, i, i+1)
	}
	return extra
}

// lanesFor returns the logarithm of the lanes for rows of a length: up to most, and so few that not many are idle.
func lanesFor(length int, most uint) uint {
	const least = 2 // whose items fill a line of the cache
	lanes := min(log2(ceilDiv(length, items)), most)
	for lanes > least && -length&(items<<lanes-1) > length/8 {
		lanes--
	}
	return lanes
}

// hostTile is so many elements that a loop's buffers stay in the nearest cache.
const hostTile = 1024

// cut decides on the tiles: of 2^laneBits lanes, or of some elements on the CPU device.
func (j *job) cut(laneBits uint, hostWidth int) {
	p := &j.plan
	if p.length, p.laneBits, p.width = j.legs[0].length, laneBits, items<<laneBits; j.onHost {
		p.laneBits, p.width = 0, min(hostWidth, p.length)
	}
	p.tiles, p.items = divisorOf(ceilDiv(p.length, p.width)), items
}

// lay completes the plan, and reports whether any operand is accessed by runs.
func (j *job) lay(extra []leg) (runs bool) {
	p := &j.plan
	p.rows, p.rank = 1, int32(len(j.legs)-1)
	for k, l := range j.legs[1:] {
		p.rows, p.outer[k] = p.rows*l.length, divisorOf(l.length)
	}
	for slot := range slots {
		k := &p.tracks[slot]
		k.stride = j.legs[0].strides[slot]
		multiples := int(j.memory[slot].Raw()) + k.start
		for i, l := range j.legs[1:] {
			k.outer[i], multiples = l.strides[slot], multiples|l.strides[slot]
		}
		for _, l := range extra {
			multiples |= l.strides[slot]
		}
		if slot < j.used && k.stride == k.size && k.size <= 8 && multiples%min(run*k.size, 16) == 0 {
			k.access, runs = byRun, true
		}
	}
	return runs
}

// deal gives each lane runs of neighbours, or else gives neighbours to neighbouring lanes.
func (p *plan) deal(runs bool) {
	if p.spread, p.gap, p.step = run, run<<p.laneBits, 1; runs {
		return
	}
	p.spread, p.step = 1, 1<<p.laneBits
	for slot := range slots {
		if k := &p.tracks[slot]; k.access == byRun {
			k.access = byItem
		}
	}
}

// start queues the job once for each index of the extra legs.
func (j *job) start(k kernel, extra []leg) error {
	if len(extra) == 0 {
		return j.queue(k)
	}
	advance := func(steps int) {
		for slot, stride := range extra[0].strides {
			j.plan.tracks[slot].start += steps * stride
		}
	}
	for range extra[0].length {
		if err := j.start(k, extra[1:]); err != nil {
			return err
		}
		advance(1)
	}
	advance(-extra[0].length)
	return nil
}

// check makes a launch of no threads, which tests the arguments, and that the kernel has been generated.
func (j *job) check(k kernel) error { return k.launch(j, cuda.Threads(0)) }

func (j *job) queue(k kernel) error {
	if !j.onHost {
		return k.launch(j, cuda.Blocks(gpu.Dim{X: j.units}, gpu.Dim{X: threads}))
	}
	// What works on the CPU device must not then fail on a GPU.
	if err := j.check(k); err != nil {
		return err
	}
	own := *j // A graph keeps it.
	lent := []cuda.AnySlice{j.memory[0].WriteOnly()}
	for _, source := range j.memory[1:j.used] {
		lent = append(lent, source.ReadOnly())
	}
	return j.s.Lend(func(cu.CUstream) error {
		return parallel.Runs("tensor", own.units, func(lo, hi int) {
			do := k.loop(&own)
			for unit := lo; unit < hi; unit++ {
				do(unit)
			}
		})
	}, lent...)
}

package tensor

import (
	"math"
	"slices"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// CumSum gives for each element the sum of those up to it along an axis, itself included. It adds as [Sum] does.
func CumSum[T Number](x Operand[T], axis int) Expr[T] {
	return exprOf[T](runningSum(formatOf[T](), numberOperand(x), axis))
}

func runningSum(f format, x operand, asked int) *node {
	n := newNode("CumSum", x)
	if n.err != nil {
		return n
	}
	axis, err := n.axis(asked)
	if err != nil {
		return n.refuse(err)
	}
	sc := scan{choose[kernel](f, scanner[float32]{}, scanner[float64]{}, scanner[int64]{}), f.widened(), axis}
	n.run, n.inPlace = func(s *cuda.Stream, dst operand, in []operand) error { return sc.whole(s, dst, in[0]) }, true
	return n
}

// scan makes running sums along an axis. One that is long is cut into parts, each of which starts from the
// sum of the earlier ones. That reads the source twice, and no block waits for another.
type scan struct {
	kernel
	wide format
	axis int
}

// nothing is -0, which unlike +0 leaves any sum as it is.
func nothing() float64 { return math.Copysign(0, -1) }

func (sc scan) whole(s *cuda.Stream, dst, src operand) error {
	length, start := dst.shape[sc.axis], constantBits(sc.wide, 0)
	if sc.wide.isFloat() {
		start.bits = 1 << (8*sc.wide.size - 1)
	}
	j := sc.job(s, sc.axis, dst, src, start)
	defer j.free()
	each := j.part(dst.len)
	if length <= 2*each {
		return j.scanWith(sc, dst.len)
	}
	parts, shape := length/each, slices.Clone(dst.shape)
	shape[sc.axis] = parts + 1
	return withScratch(s, shape, sc.wide.size, func(scratch array) error {
		before := operand{array: scratch, kind: sc.wide.kind}
		for _, n := range []struct {
			*node
			first, parts int
		}{
			{scalar(start), 0, 1},
			{newReduction("CumSum", []int{sc.axis + 1}, sc.parts(src, 0, parts, each)).by(summerFor(sc.wide, nothing(), 1)), 1, parts},
		} {
			if err := n.run(s, sc.parts(before, n.first, n.parts, 1), n.inputs); err != nil {
				return err
			}
		}
		piece := func(first, parts, n int) error {
			to := sc.parts(dst, first*each, parts, n)
			j := sc.job(s, sc.axis+1, to, sc.parts(src, first*each, parts, n), sc.parts(before, first, parts, 1))
			defer j.free()
			return j.scanWith(sc, to.len)
		}
		err := sc.whole(s, before, before)
		if err == nil {
			err = piece(0, parts, each)
		}
		if err == nil && length%each > 0 {
			err = piece(parts, 1, length%each)
		}
		return err
	})
}

// parts returns a view in which some of the axis has become two.
func (sc scan) parts(o operand, first, parts, each int) operand {
	o.array = o.slice(sc.axis, first, first+parts*each).reshape(slices.Replace(slices.Clone(o.shape), sc.axis, sc.axis+1, parts, each))
	return o
}

// job has the leg that is scanned as its first or its second, unless that has one element.
func (sc scan) job(s *cuda.Stream, axis int, dst, src, before operand) *job {
	folded := make([]bool, len(dst.shape))
	folded[axis] = true
	j := newJob(s, dst.shape, folded, dst, []operand{src, before})
	j.simplify(false)
	j.lengthen(0, 16)
	if i := slices.IndexFunc(j.legs, func(l leg) bool { return l.folded }); i > 1 {
		j.move(i, 1)
	}
	j.folding.alongRows, j.folding.depth = j.legs[0].folded, 1
	if !j.folding.alongRows {
		j.folding.depth = dst.shape[axis]
	}
	return j
}

// part returns a length that gives a GPU enough threads for n elements, and no thread too many
// steps even if it is doubled. The CPU device has wider sums instead.
func (j *job) part(n int) int {
	const busy, few = 1 << 17, 16
	if j.onHost || n == 0 {
		return maxLen
	}
	steps := min(max(n/items/busy, few), maxSteps/2)
	if j.folding.alongRows {
		return steps * items << warpBits
	}
	return steps
}

func (j *job) scanWith(k kernel, n int) error {
	if n == 0 {
		return j.check(k)
	}
	f, p, extra, lanes := &j.folding, &j.plan, j.trim(2), uint(threadBits)
	if f.alongRows {
		lanes = warpBits
	}
	j.cut(lanesFor(j.legs[0].length, lanes), hostTile)
	p.deal(j.lay(extra) || f.alongRows)
	f.pace(p)
	across := p.tiles.n
	if f.outputs, f.steps, f.parts = p.rows/f.depth, f.depth, divisorOf(1); f.alongRows {
		p.spread, p.gap, f.steps, across = items, run, p.tiles.n, 1
	}
	if j.units = f.outputs * across; !j.onHost {
		j.units = ceilDiv(f.outputs, threads>>p.laneBits) * across
	}
	return j.start(k, extra)
}

type scanner[C wide] struct{}

func (scanner[C]) launch(j *job, shape cuda.Shape) error {
	return launchAddAlong[C](j.s, shape, j.memory[0], j.memory[1], j.memory[2], j.plan, j.folding)
}

func (scanner[C]) loop(j *job) func(int) {
	if isFloat[C]() {
		return scanTiles[C](j, nothing())
	}
	return scanTiles[C](j, int64(0))
}

func scanTiles[C, Total wide](j *job, zero Total) func(int) {
	p, f, dst, src := &j.plan, &j.folding, portOf[C](j, 0), portOf[C](j, 1)
	totals := make([]Total, p.width)
	var at spot
	return func(unit int) {
		output, _, tile := f.locate(p, unit)
		for i := range totals {
			totals[i] = zero
		}
		for step := range f.steps {
			at = f.spot(p, output*f.depth, step, tile, 0)
			result, total := dst.result(&at), totals[0]
			if terms := readNumbers(src, &at); f.alongRows {
				for i, v := range terms {
					total += Total(v)
					result[i] = C(total)
				}
				totals[0] = total
			} else {
				for i, v := range terms {
					totals[i] += Total(v)
					result[i] = C(totals[i])
				}
			}
			writeNumbers(dst, &at, result)
		}
	}
}

// addAlong gives a row to some lanes of a warp, each with neighbouring items, or else gives each lane columns of its own.
//
//weft:kernel block=threads general gpuonly
func addAlong[C wide](t gpu.Thread, dst, src, before []byte, p plan, f folding) {
	lane, rest := splitBits(uint32(t.Local().X), p.laneBits)
	group, _, tile := f.locate(&p, t.Block().X)
	output, zero := group*int(uint32(threads)>>(p.laneBits&31))+int(rest), C(nothing())

	// What came before is added last, since small terms would be lost on it.
	var earlier, totals [items]C
	for item := range items {
		earlier[item], totals[item] = zero, zero
	}
	at := p.spot(output*f.depth, tile, lane)
	if output >= f.outputs {
		at.room = 0
	}
	if at.room > 0 && p.tracks[2].access != byConstant {
		earlier = loadEach[C](&at, 2, before)
	}
	for range min(int32(f.steps), maxSteps) {
		var v [items]C
		if at.room > 0 {
			v = loadNumbers[C](&at, 1, src)
		}
		if f.alongRows {
			totals[0] = scanLanes(t.Warp(), &v, totals[0], lane, p.laneBits)
		} else {
			for item := range items {
				totals[item] += v[item]
				v[item] = totals[item]
			}
		}
		for item := range items {
			v[item] += earlier[item]
		}
		if at.room > 0 {
			storeNumbers(&at, dst, &v)
		}
		f.advance(&at)
	}
}

// scanLanes makes running sums of a tile's items, and returns the last. Those past the row's end come after all that matter.
func scanLanes[C wide](w gpu.Warp, v *[items]C, sofar C, lane uint32, laneBits uint) C {
	for item := 1; item < items; item++ {
		v[item] += v[item-1]
	}
	upTo := v[items-1]
	for bit := range warpBits {
		if earlier := gpu.ShuffleUp(w, upTo, 1<<bit); lane >= 1<<bit {
			upTo += earlier
		}
	}
	before, total := gpu.ShuffleUp(w, upTo, 1), gpu.Shuffle(w, upTo, w.Lane()|(1<<(laneBits&31)-1))
	if lane == 0 {
		before = C(nothing())
	}
	for item := range items {
		v[item] += sofar + before
	}
	return sofar + total
}

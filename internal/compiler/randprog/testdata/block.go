package gpu

import (
	"iter"
	"log"
	"runtime"
	"slices"
)

// Block runs threads as coroutines. Each goes on until it has to wait for others.
type Block struct {
	threads []*thread
	shared  map[uintptr]any
}

type thread struct {
	yield   func(struct{}) bool
	done    bool
	waiting *meeting
	// values has what each thread passed to the last meeting, or nil if it was absent.
	values []any
	value  any
}

// meeting is a barrier or a warp operation, for some of a block's threads.
type meeting struct {
	first, end int
	lanes      uint32
}

func (m meeting) has(rank int) bool { return m.lanes>>(rank%32)&1 != 0 }

// Run runs n threads to their ends. The first that can go on always does, or the
// last if backwards is set, which takes them as far out of step as they can get.
func (b *Block) Run(n int, backwards bool, body func(rank int)) {
	b.shared = map[uintptr]any{}
	var resume []func() (struct{}, bool)
	for rank := range n {
		t := &thread{}
		next, _ := iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			body(rank)
			t.done = true
		})
		b.threads, resume = append(b.threads, t), append(resume, next)
	}
	order := slices.All(b.threads)
	if backwards {
		order = slices.Backward(b.threads)
	}
	for moved := true; moved; {
		moved = false
		for rank, t := range order {
			if moved = !t.done && (t.waiting == nil || b.release(*t.waiting)); moved {
				resume[rank]()
				break
			}
		}
	}
	if slices.ContainsFunc(b.threads, func(t *thread) bool { return !t.done }) && Fuel >= 0 {
		log.Panic("threads wait in different places")
	}
}

// release ends a meeting if all have come who haven't returned.
func (b *Block) release(m meeting) bool {
	threads := b.threads[m.first:min(m.end, len(b.threads))]
	for i, t := range slices.Backward(threads) {
		if m.has(i) && !t.done && (t.waiting == nil || *t.waiting != m) {
			return false
		}
	}
	values := make([]any, m.end-m.first)
	for i, t := range threads {
		if m.has(i) && !t.done {
			values[i], t.values, t.waiting = t.value, values, nil
		}
	}
	return true
}

func (t Thread) meet(m meeting, value any) []any {
	me := t.Team.threads[t.rank()]
	me.waiting, me.value = &m, value
	me.yield(struct{}{})
	return me.values
}

func (t Thread) rank() int { return t.InBlock.Y*t.Threads.X + t.InBlock.X }

func Shared[T any](t Thread) *T {
	site, _, _, _ := runtime.Caller(1)
	if t.Team.shared[site] == nil {
		t.Team.shared[site] = new(T)
	}
	return t.Team.shared[site].(*T)
}

// Sync does nothing for threads that run one by one, which share no memory.
func (t Thread) Sync() {
	if t.Team != nil {
		t.SyncCount(false)
	}
}

func (t Thread) SyncAny(vote bool) bool { return t.SyncCount(vote) > 0 }
func (t Thread) SyncAll(vote bool) bool { return t.SyncCount(!vote) == 0 }

func (t Thread) SyncCount(vote bool) (count int) {
	for _, v := range t.meet(meeting{0, len(t.Team.threads), 1<<32 - 1}, vote) {
		if v == true {
			count++
		}
	}
	return count
}

type Warp struct {
	t     Thread
	lanes uint32
}

func (t Thread) Warp() Warp             { return Warp{t, 1<<32 - 1} }
func (w Warp) Subset(lanes uint32) Warp { return Warp{w.t, w.lanes & lanes} }
func (w Warp) Lane() int                { return w.t.rank() % 32 }
func (w Warp) Index() int               { return w.t.rank() / 32 }
func (w Warp) Sync()                    { w.meet(0) }
func (w Warp) Ballot(vote bool) uint32  { return lanesWith(w.meet(vote), true) }
func (w Warp) Any(vote bool) bool       { return w.Ballot(vote) != 0 }
func (w Warp) All(vote bool) bool       { return w.Ballot(!vote) == 0 }

func (w Warp) meet(value any) []any {
	return w.t.meet(meeting{32 * w.Index(), 32*w.Index() + 32, w.lanes}, value)
}

func lanesWith(values []any, value any) (lanes uint32) {
	for i, v := range values {
		if v == value {
			lanes |= 1 << i
		}
	}
	return lanes
}

func Match[T comparable](w Warp, v T) uint32 { return lanesWith(w.meet(v), v) }

func Shuffle[T any](w Warp, v T, lane int) T      { return from(w, v, lane&31) }
func ShuffleUp[T any](w Warp, v T, delta int) T   { return from(w, v, w.Lane()-max(delta, 0)) }
func ShuffleDown[T any](w Warp, v T, delta int) T { return from(w, v, w.Lane()+max(delta, 0)) }
func ShuffleXor[T any](w Warp, v T, mask int) T   { return from(w, v, w.Lane()^mask) }

func from[T any](w Warp, v T, lane int) T {
	if values := w.meet(v); uint(lane) < 32 {
		v, _ = values[lane].(T)
	}
	return v
}

func WarpSum[T number](w Warp, v T) T  { return reduce(w, v, func(a, b T) T { return a + b }) }
func WarpMin[T number](w Warp, v T) T  { return reduce(w, v, func(a, b T) T { return min(a, b) }) }
func WarpMax[T number](w Warp, v T) T  { return reduce(w, v, func(a, b T) T { return max(a, b) }) }
func WarpAnd[T integer](w Warp, v T) T { return reduce(w, v, func(a, b T) T { return a & b }) }
func WarpOr[T integer](w Warp, v T) T  { return reduce(w, v, func(a, b T) T { return a | b }) }
func WarpXor[T integer](w Warp, v T) T { return reduce(w, v, func(a, b T) T { return a ^ b }) }

func reduce[T any](w Warp, v T, join func(a, b T) T) T {
	for lane, other := range w.meet(v) {
		if other != nil && lane != w.Lane() {
			v = join(v, other.(T))
		}
	}
	return v
}

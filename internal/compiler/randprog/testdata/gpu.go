// Package gpu is as much of the real one as random programs use.
package gpu

type Dim struct{ X, Y, Z int }

type Thread struct {
	InBlock, InGrid, Threads, Blocks Dim
	Team                             *Block
}

func (t Thread) Local() Dim     { return t.InBlock }
func (t Thread) Block() Dim     { return t.InGrid }
func (t Thread) BlockSize() Dim { return t.Threads }
func (t Thread) GridSize() Dim  { return t.Blocks }

func (t Thread) Global() Dim {
	return Dim{X: t.InGrid.X*t.Threads.X + t.InBlock.X, Y: t.InGrid.Y*t.Threads.Y + t.InBlock.Y}
}

// Each gives a thread its own index alone, so that a panic hides no other.
func (t Thread) Each(n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		if i := t.Global().X; i < n {
			yield(i)
		}
	}
}

type integer interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~uintptr
}

type number interface{ integer | ~float32 | ~float64 }

// No thread is interrupted, so plain accesses are atomic and in order.

func Fence() {}

func AtomicLoad[T number](p *T) T      { return *p }
func AtomicStore[T number](p *T, v T)  { *p = v }
func AtomicAdd[T number](p *T, v T) T  { return AtomicSwap(p, *p+v) }
func AtomicMin[T number](p *T, v T) T  { return AtomicSwap(p, min(*p, v)) }
func AtomicMax[T number](p *T, v T) T  { return AtomicSwap(p, max(*p, v)) }
func AtomicAnd[T integer](p *T, v T) T { return AtomicSwap(p, *p&v) }
func AtomicOr[T integer](p *T, v T) T  { return AtomicSwap(p, *p|v) }
func AtomicXor[T integer](p *T, v T) T { return AtomicSwap(p, *p^v) }

func AtomicSwap[T number](p *T, v T) (old T) {
	old, *p = *p, v
	return old
}

func AtomicCompareAndSwap[T number](p *T, old, v T) bool {
	if *p != old {
		return false
	}
	*p = v
	return true
}

// Fuel is the number of loop iterations that the thread has left, or its block if
// the threads cooperate.
var Fuel int

// Tick starts the body of each loop.
func Tick() {
	if Fuel--; Fuel < 0 {
		panic("out of fuel")
	}
}

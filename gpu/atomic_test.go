package gpu_test

import (
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weft-gpu/weft/gpu"
)

const atomicThreads = 8 * 96

// contend has all threads work on the same cells.
//
//weft:kernel
func contend[T gpu.Number](t gpu.Thread, cells, in, tickets, swapped []T) {
	i := t.Global().X
	tickets[i] = gpu.AtomicAdd(&cells[0], 1)
	gpu.AtomicMin(&cells[1], in[i])
	gpu.AtomicMax(&cells[2], in[i])
	swapped[i] = gpu.AtomicSwap(&cells[3], T(i+1))
	for {
		old := gpu.AtomicLoad(&cells[4])
		if gpu.AtomicCompareAndSwap(&cells[4], old, old+2) {
			break
		}
	}
}

func testContention[T gpu.Number](d device, value func(i int) T) {
	in := fill(atomicThreads, value)
	cells, tickets, swapped := upload(d, 0, in[0], in[0], 0, 0), zeros[T](d, atomicThreads), zeros[T](d, atomicThreads)
	d.must(launchContend(d.s, blocks(8, 96), cells, upload(d, in...), tickets, swapped))
	got := download(d, cells)
	for i, want := range []T{atomicThreads, slices.Min(in), slices.Max(in), got[3], 2 * atomicThreads} {
		if !identical(got[i], want) {
			d.Errorf("cell %d of %T is %v, want %v", i, got, got[i], want)
		}
	}
	// Each old value is seen once.
	for _, seen := range [][]T{download(d, tickets), append(download(d, swapped), got[3])} {
		slices.Sort(seen)
		wantAll(d, seen, func(i int) T { return T(i) })
	}
}

func TestAtomicsAreIndivisible(t *testing.T) {
	r := seeded()
	eachDevice(t, func(d device) {
		testContention(d, func(int) int32 { return int32(r.Uint32()) })
		testContention(d, func(int) uint32 { return r.Uint32() })
		testContention(d, func(int) int { return int(r.Uint64()) })
		testContention(d, func(int) uint64 { return r.Uint64() })
		for _, value := range []func(i int) float64{
			func(int) float64 { return r.NormFloat64() },
			func(i int) float64 { return math.Copysign(0, float64(1-i%5)) },
			func(i int) float64 { return math.Sqrt(float64(i%500-1) * float64(i%500-3)) }, // two NaNs
		} {
			testContention(d, value)
			testContention(d, func(i int) float32 { return float32(value(i)) })
		}
	})
}

// everyAtomic returns what each operation gives, in turn.
func everyAtomic[T gpu.Integer](p *T) [11]T {
	gpu.AtomicStore(p, 12)
	results := [11]T{
		gpu.AtomicAdd(p, 3), gpu.AtomicAnd(p, 6), gpu.AtomicOr(p, 9), gpu.AtomicXor(p, 5),
		gpu.AtomicMin(p, 7), gpu.AtomicMax(p, 20), gpu.AtomicSwap(p, 1),
	}
	if gpu.AtomicCompareAndSwap(p, 2, 30) {
		results[7] = 1
	}
	results[8] = gpu.AtomicLoad(p)
	if gpu.AtomicCompareAndSwap(p, 1, 40) {
		results[9] = 1
	}
	results[10] = *p
	return results
}

//weft:kernel
func anyMemory[T gpu.Integer](t gpu.Thread, out [][11]T, global []T, index int) {
	var local [4]T
	i := t.Local().X
	places := [3]*T{&local[index], gpu.Shared[T](t), &global[0]}
	out[i] = everyAtomic(places[i]) // the address space is known only at run time
	if i == 0 {
		out[3] = everyAtomic(&local[index])
	}
}

func TestAtomicsWorkInEveryKindOfMemory(t *testing.T) {
	eachDevice(t, func(d device) {
		narrow, wide := zeros[[11]int32](d, 4), zeros[[11]uint64](d, 4)
		d.must(launchAnyMemory(d.s, blocks(1, 3), narrow, zeros[int32](d, 1), 2))
		d.must(launchAnyMemory(d.s, blocks(1, 3), wide, zeros[uint64](d, 1), 2))
		wantAll(d, download(d, narrow), func(int) [11]int32 { return [11]int32{12, 15, 6, 15, 10, 7, 20, 0, 1, 1, 40} })
		wantAll(d, download(d, wide), func(int) [11]uint64 { return [11]uint64{12, 15, 6, 15, 10, 7, 20, 0, 1, 1, 40} })
	})
}

// appendLocked has each thread add itself to a list whose length is list[0].
//
//weft:kernel
func appendLocked(t gpu.Thread, lock []int32, list []int, culprit int) {
	for !gpu.AtomicCompareAndSwap(&lock[0], 0, 1) {
		t.Pause(50)
	}
	gpu.Fence()
	if list[0] == culprit {
		panic("while locked")
	}
	list[0]++
	list[list[0]] = t.Global().X
	gpu.Fence()
	gpu.AtomicStore(&lock[0], 0)
}

//weft:kernel
func appendLockedStandard(t gpu.Thread, lock []atomic.Bool, list []int) {
	for lock[0].Swap(true) {
		t.Pause(50)
	}
	list[0]++
	list[list[0]] = t.Global().X
	lock[0].Store(false)
}

func TestSpinLocksGuardPlainMemory(t *testing.T) {
	eachDevice(t, func(d device) {
		fenced, standard := zeros[int](d, atomicThreads+1), zeros[int](d, atomicThreads+1)
		d.wantPanic(launchAppendLocked(d.s, blocks(8, 96), zeros[int32](d, 1), zeros[int](d, 100), 50), "while locked", "atomic_test.go")
		d.must(launchAppendLocked(d.s, blocks(8, 96), zeros[int32](d, 1), fenced, -1))
		d.must(launchAppendLockedStandard(d.s, blocks(8, 96), zeros[atomic.Bool](d, 1), standard))
		for _, list := range [][]int{download(d, fenced), download(d, standard)} {
			slices.Sort(list)
			wantAll(d, list, func(i int) int { return i })
		}
	})
}

// relay passes a value from the block's last thread to its first.
//
//weft:kernel block=64
func relay(t gpu.Thread, out []int) {
	s, i := gpu.Shared[struct{ turn, value int }](t), t.Local().X
	if i == 0 {
		s.turn, s.value = 63, 0
	}
	t.Sync()
	for gpu.AtomicLoad(&s.turn) != i {
		t.Pause(20)
	}
	gpu.FenceBlock()
	s.value += i
	out[t.Global().X] = s.value
	gpu.FenceSystem()
	gpu.AtomicStore(&s.turn, i-1)
}

func TestThreadsOfABlockCanWaitForEachOther(t *testing.T) {
	eachDevice(t, func(d device) {
		out := zeros[int](d, 128)
		d.must(launchRelay(d.s, blocks(2, 64), out))
		wantAll(d, download(d, out), func(i int) int { return (63 + i%64) * (64 - i%64) / 2 })
	})
}

type standardCells struct {
	i32 atomic.Int32
	u32 atomic.Uint32
	i64 atomic.Int64
	u64 atomic.Uint64
	ptr atomic.Uintptr
}

type standardCell[T any] interface {
	Store(T)
	Load() T
	Add(T) T
	And(T) T
	Or(T) T
	Swap(T) T
	CompareAndSwap(old, v T) bool
}

func everyStandard[T gpu.Integer, P standardCell[T]](p P) (results [7]int) {
	p.Store(12)
	results = [7]int{int(p.Add(3)), int(p.And(6)), int(p.Or(9)), int(p.Swap(1))}
	if p.CompareAndSwap(2, 30) {
		results[4] = 1
	}
	if p.CompareAndSwap(1, 40) {
		results[5] = 1
	}
	results[6] = int(p.Load())
	return results
}

//weft:kernel
func standardAtomics(t gpu.Thread, out [][7]int, cells []standardCells) {
	var local atomic.Int64
	c := &cells[0]
	out[0], out[1] = everyStandard[int32](&c.i32), everyStandard[uint32](&c.u32)
	out[2], out[3] = everyStandard[int64](&c.i64), everyStandard[uint64](&c.u64)
	out[4], out[5] = everyStandard[uintptr](&c.ptr), everyStandard[int64](&local)
}

func TestSyncAtomicHasGosResults(t *testing.T) {
	eachDevice(t, func(d device) {
		out := zeros[[7]int](d, 6)
		d.must(launchStandardAtomics(d.s, blocks(1, 1), out, zeros[standardCells](d, 1)))
		wantAll(d, download(d, out), func(int) [7]int { return [7]int{15, 15, 6, 15, 0, 1, 40} })
	})
}

// storeThenLoad pairs each thread with one in another block. Each sets its own
// flag and reads the other's.
//
//weft:kernel
func storeThenLoad(t gpu.Thread, flags, seen []int32) {
	i := t.Global().X
	atomic.StoreInt32(&flags[i], 1)
	seen[i] = atomic.LoadInt32(&flags[i^32])
}

func TestSyncAtomicIsSequentiallyConsistent(t *testing.T) {
	const n = 128 * 32
	eachDevice(t, func(d device) {
		for range 10 {
			seen := zeros[int32](d, n)
			d.must(launchStoreThenLoad(d.s, blocks(n/32, 32), zeros[int32](d, n), seen))
			got := download(d, seen)
			for i := range got {
				if got[i] == 0 && got[i^32] == 0 {
					d.Fatalf("threads %d and %d each missed the other's store", i, i^32)
				}
			}
		}
	})
}

// addTiny adds each term to its own sum and leaves the old sum in its place. Every
// thread also adds the least float to the last sum.
//
//weft:kernel
func addTiny(t gpu.Thread, sums, terms []float32) {
	for i := range t.Each(len(terms)) {
		terms[i] = gpu.AtomicAdd(&sums[i], terms[i])
		gpu.AtomicAdd(&sums[len(terms)], math.SmallestNonzeroFloat32)
	}
}

func TestAtomicAddKeepsDenormals(t *testing.T) {
	values := []float32{0, 0x1p-149, 0x1p-127, 0x1p-126 - 0x1p-149, 1, float32(math.Inf(1)), float32(math.NaN())}
	for e := -126; e <= -98; e++ {
		x := float32(math.Ldexp(1, e))
		values = append(values, x, math.Nextafter32(x, 0), math.Nextafter32(x, 1))
	}
	for _, x := range values {
		values = append(values, -x)
	}
	n := len(values)
	before, added := fill(n*n, func(i int) float32 { return values[i/n] }), fill(n*n, func(i int) float32 { return values[i%n] })
	eachDevice(t, func(d device) {
		sums, terms := upload(d, append(before[:n*n:n*n], 0)...), upload(d, added...)
		d.must(launchAddTiny(d.s, blocks(4, 64), sums, terms))
		after, old := download(d, sums), download(d, terms)
		for i, x := range before {
			if !identical(after[i], x+added[i]) || !identical(old[i], x) {
				d.Fatalf("%x + %x gave %x, with the old value %x", x, added[i], after[i], old[i])
			}
		}
		if got := math.Float32bits(after[n*n]); got != uint32(n*n) {
			d.Errorf("%d of the least float came to %d of it", n*n, got)
		}
	})
}

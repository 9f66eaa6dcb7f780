package tensor

import (
	"math"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/raw"
)

// Sum adds x up along some axes, or along all if none is given. The result lacks them, unless you call [Expr.KeepDims].
//
// Integers wrap, so [Convert] narrow ones first. Floats are added in a tree, which
// depends on the layout and the kind of device, and is the same in each run.
func Sum[T Number](x Operand[T], axes ...int) Expr[T] {
	return exprOf[T](sum("Sum", formatOf[T](), numberOperand(x), axes, false))
}

// Mean is [Sum] divided by the number of terms, before it is rounded to T. That of no elements is NaN.
func Mean[T Float](x Operand[T], axes ...int) Expr[T] {
	return exprOf[T](sum("Mean", formatOf[T](), numberOperand(x), axes, true))
}

// Min is like [Sum] for the least element, as [Minimum] chooses. For bools it says whether all are true.
// An axis with no elements is an error.
func Min[T Element](x Operand[T], axes ...int) Expr[T] {
	return exprOf[T](extreme("Min", formatOf[T](), numberOperand(x), axes, true))
}

// Max is like [Min] for the greatest element. For bools it says whether any is true.
func Max[T Element](x Operand[T], axes ...int) Expr[T] {
	return exprOf[T](extreme("Max", formatOf[T](), numberOperand(x), axes, false))
}

// ArgMin is like [Min], and gives the index of the first NaN, or else of the first element that no other is less than.
// Along several axes it counts in row-major order, as if they were one.
func ArgMin[T Element](x Operand[T], axes ...int) Expr[int] {
	return exprOf[int](placeOfExtreme("ArgMin", numberOperand(x), axes, true))
}

// ArgMax is like [ArgMin] for the greatest element.
func ArgMax[T Element](x Operand[T], axes ...int) Expr[int] {
	return exprOf[int](placeOfExtreme("ArgMax", numberOperand(x), axes, false))
}

func sum(name string, f format, x operand, axes []int, mean bool) *node {
	r, by := newReduction(name, axes, x), 1
	if mean {
		by = r.terms
	}
	return r.by(summerFor(f, 0, by))
}

func summerFor(f format, zero float64, by int) folder {
	return choose(f, summerOf[float32], summerOf[float64], summerOf[int64])(zero, by)
}

// summer starts from a zero of either sign, and divides a float's total.
type summer[C wide] struct{ zero, by C }

func summerOf[C wide](zero float64, by int) folder { return summer[C]{C(zero), C(by)} }

func (o summer[C]) Identity() C    { return o.zero }
func (summer[C]) Combine(a, b C) C { return a + b }
func (summer[C]) totalSize() int   { return sizeOf[C]() }

func (o summer[C]) finish(memory []byte, offset int, k *track, totals []C) {
	for i := range totals {
		if isFloat[C]() && o.by != 1 {
			totals[i] /= o.by
		}
	}
	scatterNumbers(memory, offset, k, totals)
}

func (o summer[C]) launch(j *job, shape cuda.Shape) error {
	return launchAddUp(j.s, shape, j.memory[0], j.memory[1], j.plan, j.folding, o)
}

func (o summer[C]) loop(j *job) func(int) {
	src := portOf[C](j, 1)
	return foldTiles(j, o.zero, addAll[C], func(at *spot) []C { return readNumbers(src, at) }, o.finish)
}

func addAll[C wide](totals, terms []C) {
	operate(operation{operator: add}, totals[:len(terms)], totals, terms)
}

//weft:kernel block=threads resident=4 general gpuonly
func addUp[C wide](t gpu.Thread, dst, src []byte, p plan, f folding, o summer[C]) {
	foldNumbers(t, dst, src, &p, &f, o, func(_ *spot, v [items]C) [items]C { return v }, func(offset int, total C) {
		o.finish(dst, offset, &p.tracks[0], []C{total})
	})
}

// order makes the element that is sought the greatest, and can be applied again to undo that.
type order[C wide] struct{ flip C }

func orderOf[C wide](f format, least bool) (o order[C]) {
	if isFloat[C]() {
		o.flip = 1
	}
	if least {
		o.flip = -1
	}
	if f == uint64Format {
		o.flip = C(int64(o.flip) ^ math.MinInt64)
	}
	return o
}

func (o order[C]) key(v C) C {
	if isFloat[C]() {
		return v * o.flip
	}
	return C(int64(v) ^ int64(o.flip))
}

func (o order[C]) keys(dst, src []C) {
	for i, v := range src {
		dst[i] = o.key(v)
	}
}

func lowest[C wide]() C {
	if isFloat[C]() {
		return C(math.Inf(-1))
	}
	return math.MinInt64
}

func extreme(name string, f format, x operand, axes []int, least bool) *node {
	return newReduction(name, axes, x).nonEmpty().by(choose(f, seekerOf[float32], seekerOf[float64], seekerOf[int64])(f, least))
}

type seeker[C wide] struct{ order[C] }

func seekerOf[C wide](f format, least bool) folder { return seeker[C]{orderOf[C](f, least)} }

func (seeker[C]) Identity() C      { return lowest[C]() }
func (seeker[C]) Combine(a, b C) C { return max(a, b) }
func (seeker[C]) totalSize() int   { return sizeOf[C]() }

func (o seeker[C]) finish(memory []byte, offset int, k *track, totals []C) {
	o.keys(totals, totals)
	scatterNumbers(memory, offset, k, totals)
}

func (o seeker[C]) launch(j *job, shape cuda.Shape) error {
	return launchSeek(j.s, shape, j.memory[0], j.memory[1], j.plan, j.folding, o)
}

func (o seeker[C]) loop(j *job) func(int) {
	src, keys := portOf[C](j, 1), make([]C, j.plan.width)
	return foldTiles(j, o.Identity(), keepGreatest[C], func(at *spot) []C {
		o.keys(keys, readNumbers(src, at))
		return keys[:at.len()]
	}, o.finish)
}

func keepGreatest[C wide](totals, terms []C) {
	for i, v := range terms {
		if v < totals[i] { // which is usual, and cheaper than max
			continue
		}
		totals[i] = max(totals[i], v)
	}
}

//weft:kernel block=threads resident=4 general gpuonly
func seek[C wide](t gpu.Thread, dst, src []byte, p plan, f folding, o seeker[C]) {
	foldNumbers(t, dst, src, &p, &f, o, func(_ *spot, v [items]C) [items]C {
		o.keys(v[:], v[:])
		return v
	}, func(offset int, total C) { o.finish(dst, offset, &p.tracks[0], []C{total}) })
}

func placeOfExtreme(name string, x operand, axes []int, least bool) *node {
	f, r := x.format(), newReduction(name, axes, x).nonEmpty()
	r.ranks = true
	return r.by(choose(f, finderOf[float32], finderOf[float64], finderOf[int64])(f, least))
}

// placed is a key with its element's index.
type placed[C wide] struct {
	key   C
	index int
}

// rankSlot has the indices as its offsets.
const rankSlot = 2

type finder[C wide] struct{ order[C] }

func finderOf[C wide](f format, least bool) folder { return finder[C]{orderOf[C](f, least)} }

func (finder[C]) Identity() placed[C] { return placed[C]{lowest[C](), math.MaxInt} }
func (finder[C]) totalSize() int      { return sizeOf[placed[C]]() }

//nolint:gocritic // A NaN differs from itself.
func (finder[C]) Combine(a, b placed[C]) placed[C] {
	if a.key > b.key || a.key != a.key && b.key == b.key || a.index < b.index && (a.key == b.key || a.key != a.key) {
		return a
	}
	return b
}

func (o finder[C]) launch(j *job, shape cuda.Shape) error {
	return launchFind(j.s, shape, j.memory[0], j.memory[1], j.plan, j.folding, o)
}

func (o finder[C]) loop(j *job) func(int) {
	src, terms := portOf[C](j, 1), make([]placed[C], j.plan.width)
	return foldTiles(j, o.Identity(), keepFirst[C], func(at *spot) []placed[C] {
		first, step := at.offsets[rankSlot], at.tracks[rankSlot].stride
		for i, v := range readNumbers(src, at) {
			terms[i] = placed[C]{o.key(v), first + i*step}
		}
		return terms[:at.len()]
	}, func(memory []byte, offset int, k *track, totals []placed[C]) {
		for i, total := range totals {
			raw.Store(memory, offset+i*k.stride, total.index)
		}
	})
}

func keepFirst[C wide](totals, terms []placed[C]) {
	for i, v := range terms {
		if v.key < totals[i].key {
			continue
		}
		totals[i] = finder[C]{}.Combine(totals[i], v)
	}
}

//weft:kernel block=threads resident=3 general gpuonly
func find[C wide](t gpu.Thread, dst, src []byte, p plan, f folding, o finder[C]) {
	foldNumbers(t, dst, src, &p, &f, o, func(at *spot, v [items]C) (terms [items]placed[C]) {
		for item := range int32(items) {
			terms[item] = placed[C]{o.key(v[item]), at.offsets[rankSlot] + int(at.column(item))*p.tracks[rankSlot].stride}
		}
		return terms
	}, func(offset int, total placed[C]) { raw.Store(dst, offset, total.index) })
}

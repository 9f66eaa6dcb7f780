package tensor

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/raw"
)

// Mapper is an operation of your own on one operand. Its type selects the code, and its fields travel as
// arguments. Run weft gen on the package that passes one, or a [Zipper] or an [Op].
type Mapper[A, U any] interface{ Map(a A) U }

// Zipper is an operation on two operands.
type Zipper[A, B, U any] interface{ Zip(a A, b B) U }

// Zipper3 is an operation on three operands.
type Zipper3[A, B, C, U any] interface{ Zip(a A, b B, c C) U }

// Zipper4 is an operation on four operands.
type Zipper4[A, B, C, D, U any] interface{ Zip(a A, b B, c C, d D) U }

// Op combines values of up to 128 bytes, as + does. Combine gets them in any order, so it must be
// associative and, unlike in package algo, commutative. Combining a value with the Identity must give that value.
type Op[T any] interface {
	Identity() T
	Combine(a, b T) T
}

// Map gives what f makes of each element.
func Map[A, U any, F Mapper[A, U]](a Operand[A], f F) Expr[U] {
	return mapped[A, none, none, none, U]("Map", ofOne[A, U, F]{f}, exactOperand(a))
}

// Zip gives what f makes of the elements at the same indices, after broadcasting, in one kernel.
func Zip[A, B, U any, F Zipper[A, B, U]](a Operand[A], b Operand[B], f F) Expr[U] {
	return mapped[A, B, none, none, U]("Zip", ofTwo[A, B, U, F]{f}, exactOperand(a), exactOperand(b))
}

// Zip3 is [Zip] for three operands.
func Zip3[A, B, C, U any, F Zipper3[A, B, C, U]](a Operand[A], b Operand[B], c Operand[C], f F) Expr[U] {
	return mapped[A, B, C, none, U]("Zip3", ofThree[A, B, C, U, F]{f}, exactOperand(a), exactOperand(b), exactOperand(c))
}

// Zip4 is [Zip] for four operands.
func Zip4[A, B, C, D, U any, F Zipper4[A, B, C, D, U]](a Operand[A], b Operand[B], c Operand[C], d Operand[D], f F) Expr[U] {
	return mapped[A, B, C, D, U]("Zip4", ofFour[A, B, C, D, U, F]{f}, exactOperand(a), exactOperand(b), exactOperand(c), exactOperand(d))
}

// Reduce is like [Sum] with op for +. Where there are no elements it gives op's identity.
func Reduce[T any, O Op[T]](x Operand[T], op O, axes ...int) Expr[T] {
	return reduced[T, none, none, T]("Reduce", ofOne[T, T, itself[T]]{}, op, axes, exactOperand(x))
}

// MapReduce is [Reduce] of a [Map], which is never in memory.
func MapReduce[A, U any, F Mapper[A, U], O Op[U]](a Operand[A], f F, op O, axes ...int) Expr[U] {
	return reduced[A, none, none, U]("MapReduce", ofOne[A, U, F]{f}, op, axes, exactOperand(a))
}

// ZipReduce is [Reduce] of a [Zip], which is never in memory.
func ZipReduce[A, B, U any, F Zipper[A, B, U], O Op[U]](a Operand[A], b Operand[B], f F, op O, axes ...int) Expr[U] {
	return reduced[A, B, none, U]("ZipReduce", ofTwo[A, B, U, F]{f}, op, axes, exactOperand(a), exactOperand(b))
}

// Zip3Reduce is [Reduce] of a [Zip3], which is never in memory.
func Zip3Reduce[A, B, C, U any, F Zipper3[A, B, C, U], O Op[U]](a Operand[A], b Operand[B], c Operand[C], f F, op O, axes ...int) Expr[U] {
	return reduced[A, B, C, U]("Zip3Reduce", ofThree[A, B, C, U, F]{f}, op, axes, exactOperand(a), exactOperand(b), exactOperand(c))
}

// formula is a user's operation as one of four operands, of which those that it lacks are none.
type formula[A, B, C, D, U any] interface {
	Of(a A, b B, c C, d D) U
	// Reader returns what fills a slice with the results for a tile, on the CPU device.
	Reader(j *job) func(at *spot, dst []U)
}

type (
	none                                                struct{}
	itself[T any]                                       struct{}
	ofOne[A, U any, F Mapper[A, U]]                     struct{ f F }
	ofTwo[A, B, U any, F Zipper[A, B, U]]               struct{ f F }
	ofThree[A, B, C, U any, F Zipper3[A, B, C, U]]      struct{ f F }
	ofFour[A, B, C, D, U any, F Zipper4[A, B, C, D, U]] struct{ f F }
)

func (itself[T]) Map(v T) T { return v }

func (o ofOne[A, U, F]) Of(a A, _, _, _ none) U             { return o.f.Map(a) }
func (o ofTwo[A, B, U, F]) Of(a A, b B, _, _ none) U        { return o.f.Zip(a, b) }
func (o ofThree[A, B, C, U, F]) Of(a A, b B, c C, _ none) U { return o.f.Zip(a, b, c) }
func (o ofFour[A, B, C, D, U, F]) Of(a A, b B, c C, d D) U  { return o.f.Zip(a, b, c, d) }

func (o ofOne[A, U, F]) Reader(j *job) func(*spot, []U) {
	loop, a := cudaimpl.Loop("tensor.Map", mapLoop[A, U, F]), portOf[A](j, 1)
	return func(at *spot, dst []U) { loop(o.f, dst, a.read(at)) }
}

func (o ofTwo[A, B, U, F]) Reader(j *job) func(*spot, []U) {
	loop, a, b := cudaimpl.Loop("tensor.Zip", zipLoop[A, B, U, F]), portOf[A](j, 1), portOf[B](j, 2)
	return func(at *spot, dst []U) { loop(o.f, dst, a.read(at), b.read(at)) }
}

func (o ofThree[A, B, C, U, F]) Reader(j *job) func(*spot, []U) {
	loop, a, b, c := cudaimpl.Loop("tensor.Zip3", zip3Loop[A, B, C, U, F]), portOf[A](j, 1), portOf[B](j, 2), portOf[C](j, 3)
	return func(at *spot, dst []U) { loop(o.f, dst, a.read(at), b.read(at), c.read(at)) }
}

func (o ofFour[A, B, C, D, U, F]) Reader(j *job) func(*spot, []U) {
	loop, a, b, c, d := cudaimpl.Loop("tensor.Zip4", zip4Loop[A, B, C, D, U, F]), portOf[A](j, 1), portOf[B](j, 2), portOf[C](j, 3), portOf[D](j, 4)
	return func(at *spot, dst []U) { loop(o.f, dst, a.read(at), b.read(at), c.read(at), d.read(at)) }
}

// These are called through cudaimpl.Loop, whose rules they keep.

func mapLoop[A, U any, F Mapper[A, U]](f F, dst []U, a []A) {
	a = a[:len(dst)]
	for i := range dst {
		dst[i] = f.Map(a[i])
	}
}

func zipLoop[A, B, U any, F Zipper[A, B, U]](f F, dst []U, a []A, b []B) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = f.Zip(a[i], b[i])
	}
}

func zip3Loop[A, B, C, U any, F Zipper3[A, B, C, U]](f F, dst []U, a []A, b []B, c []C) {
	a, b, c = a[:len(dst)], b[:len(dst)], c[:len(dst)]
	for i := range dst {
		dst[i] = f.Zip(a[i], b[i], c[i])
	}
}

func zip4Loop[A, B, C, D, U any, F Zipper4[A, B, C, D, U]](f F, dst []U, a []A, b []B, c []C, d []D) {
	a, b, c, d = a[:len(dst)], b[:len(dst)], c[:len(dst)], d[:len(dst)]
	for i := range dst {
		dst[i] = f.Zip(a[i], b[i], c[i], d[i])
	}
}

func combineLoop[V any, O Op[V]](op O, totals, terms []V) {
	totals = totals[:len(terms)]
	for i := range terms {
		totals[i] = op.Combine(totals[i], terms[i])
	}
}

// resultsOf gives those of a lane's items.
func resultsOf[A, B, C, D, U any, F formula[A, B, C, D, U]](f F, at *spot, a, b, c, d []byte) (results [items]U) {
	var (
		as fetched[A]
		bs fetched[B]
		cs fetched[C]
		ds fetched[D]
	)
	as.fetch(at, 1, a)
	bs.fetch(at, 2, b)
	cs.fetch(at, 3, c)
	ds.fetch(at, 4, d)
	for item := range items {
		results[item] = f.Of(as.item(item), bs.item(item), cs.item(item), ds.item(item))
	}
	return results
}

func mapped[A, B, C, D, U any, F formula[A, B, C, D, U]](name string, f F, inputs ...operand) Expr[U] {
	return exprOf[U](elementwise(name, mapper[A, B, C, D, U, F]{f}, inputs...))
}

type mapper[A, B, C, D, U any, F formula[A, B, C, D, U]] struct{ f F }

func (m mapper[A, B, C, D, U, F]) launch(j *job, shape cuda.Shape) error {
	return launchMapItems[A, B, C, D, U](j.s, shape, j.memory[0], j.memory[1], j.memory[2], j.memory[3], j.memory[4], j.plan, m.f)
}

func (m mapper[A, B, C, D, U, F]) loop(j *job) func(int) {
	dst, read := portOf[U](j, 0), m.f.Reader(j)
	return j.plan.eachTile(func(at *spot) {
		result := dst.result(at)
		read(at, result)
		dst.write(at, result)
	})
}

//weft:kernel block=threads general gpuonly
func mapItems[A, B, C, D, U any, F formula[A, B, C, D, U]](t gpu.Thread, dst, a, b, c, d []byte, p plan, f F) {
	if at, some := p.own(t); some {
		results := resultsOf[A, B, C, D, U](f, &at, a, b, c, d)
		store(&at, dst, &results)
	}
}

func reduced[A, B, C, U any, F formula[A, B, C, none, U], O Op[U]](name string, f F, op O, axes []int, inputs ...operand) Expr[U] {
	r := newReduction(name, axes, inputs...)
	r.own = true
	return exprOf[U](r.by(reducer[A, B, C, U, F, O]{f, op}))
}

type reducer[A, B, C, U any, F formula[A, B, C, none, U], O Op[U]] struct {
	f  F
	op O
}

func (reducer[A, B, C, U, F, O]) totalSize() int { return sizeOf[U]() }

func (r reducer[A, B, C, U, F, O]) launch(j *job, shape cuda.Shape) error {
	return launchReduceItems[A, B, C, U](j.s, shape, j.memory[0], j.memory[1], j.memory[2], j.memory[3], j.plan, j.folding, r.f, r.op)
}

func (r reducer[A, B, C, U, F, O]) loop(j *job) func(int) {
	read, terms := r.f.Reader(j), make([]U, j.plan.width)
	combine := cudaimpl.Loop("tensor.Combine", combineLoop[U, O])
	return foldTiles(j, r.op.Identity(), func(totals, terms []U) { combine(r.op, totals, terms) }, func(at *spot) []U {
		read(at, terms[:at.len()])
		return terms[:at.len()]
	}, scatter[U])
}

//weft:kernel block=threads general gpuonly
func reduceItems[A, B, C, U any, F formula[A, B, C, none, U], O Op[U]](t gpu.Thread, dst, a, b, c []byte, p plan, by folding, f F, op O) {
	fold(t, dst, a, &p, &by, op, func(at *spot) [items]U { return resultsOf[A, B, C, none, U](f, at, a, b, c, nil) }, nil,
		func(offset int, total U) { raw.Store(dst, offset, total) })
}

package tensor

import (
	"math"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

// Sqrt gives the square root of x.
func Sqrt[T Float](x Operand[T]) Expr[T] { return apply("Sqrt", sqrt, x) }

// Rsqrt gives 1/Sqrt(x).
func Rsqrt[T Float](x Operand[T]) Expr[T] { return apply("Rsqrt", rsqrt, x) }

// Exp gives e to the power of x.
func Exp[T Float](x Operand[T]) Expr[T] { return apply("Exp", exp, x) }

// Expm1 gives Exp(x) - 1, accurately near zero.
func Expm1[T Float](x Operand[T]) Expr[T] { return apply("Expm1", expm1, x) }

// Log gives the natural logarithm of x.
func Log[T Float](x Operand[T]) Expr[T] { return apply("Log", log, x) }

// Log1p gives Log(1 + x), accurately near zero.
func Log1p[T Float](x Operand[T]) Expr[T] { return apply("Log1p", log1p, x) }

// Sin gives the sine of x.
func Sin[T Float](x Operand[T]) Expr[T] { return apply("Sin", sin, x) }

// Cos gives the cosine of x.
func Cos[T Float](x Operand[T]) Expr[T] { return apply("Cos", cos, x) }

// Tanh gives the hyperbolic tangent of x.
func Tanh[T Float](x Operand[T]) Expr[T] { return apply("Tanh", tanh, x) }

// Erf gives the error function of x.
func Erf[T Float](x Operand[T]) Expr[T] { return apply("Erf", erf, x) }

// Sigmoid gives 1/(1 + Exp(-x)).
func Sigmoid[T Float](x Operand[T]) Expr[T] { return apply("Sigmoid", sigmoid, x) }

// Floor gives the greatest integer that is at most x.
func Floor[T Float](x Operand[T]) Expr[T] { return apply("Floor", floor, x) }

// Ceil gives the least integer that is at least x.
func Ceil[T Float](x Operand[T]) Expr[T] { return apply("Ceil", ceil, x) }

// RoundToEven gives the nearest integer, and the even one of two.
func RoundToEven[T Float](x Operand[T]) Expr[T] { return apply("RoundToEven", roundToEven, x) }

// Pow gives x to the power of y.
func Pow[T Float, Y Term[T]](x Operand[T], y Y) Expr[T] {
	return exprOf[T](powerOf(formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

type function uint8

const (
	sqrt function = iota
	rsqrt
	exp
	expm1
	log
	log1p
	sin
	cos
	tanh
	erf
	sigmoid
	floor
	ceil
	roundToEven
)

type float interface{ float32 | float64 }

func apply[T Float](name string, f function, x Operand[T]) Expr[T] {
	return exprOf[T](f.of(name, formatOf[T](), numberOperand(x)))
}

func (f function) of(name string, result format, x operand) *node {
	if result == float64Format {
		return elementwise(name, applier[float64]{f}, x)
	}
	return elementwise(name, applier[float32]{f}, x)
}

type applier[C float] struct{ f function }

func (a applier[C]) launch(j *job, shape cuda.Shape) error {
	return launchApplyFunction[C](j.s, shape, j.memory[0], j.memory[1], j.plan, a.f)
}

func (a applier[C]) loop(j *job) func(int) {
	dst, x := portOf[C](j, 0), portOf[C](j, 1)
	return j.plan.eachTile(func(at *spot) {
		result := dst.result(at)
		applyAll(a.f, result, readNumbers(x, at))
		writeNumbers(dst, at, result)
	})
}

//weft:kernel block=threads general gpuonly
func applyFunction[C float](t gpu.Thread, dst, x []byte, p plan, f function) {
	if at, some := p.own(t); some {
		few := 1
		if sizeOf[C]() == 4 { // whose functions are so short that a round's own cost would show
			few = run
		}
		v := loadNumbers[C](&at, 1, x)
		inRounds(&at, few, &v, new([items]C), func(v, _ []C) { applyAll(f, v, v) })
		storeNumbers(&at, dst, &v)
	}
}

func applyAll[C float](f function, dst, x []C) {
	switch f {
	case sqrt:
		each(dst, x, math32.Sqrt, math.Sqrt)
	case rsqrt:
		each(dst, x, math32.Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) })
	case exp:
		each(dst, x, math32.Exp, math.Exp)
	case expm1:
		each(dst, x, math32.Expm1, math.Expm1)
	case log:
		each(dst, x, math32.Log, math.Log)
	case log1p:
		each(dst, x, math32.Log1p, math.Log1p)
	case sin:
		each(dst, x, math32.Sin, math.Sin)
	case cos:
		each(dst, x, math32.Cos, math.Cos)
	case tanh:
		each(dst, x, math32.Tanh, math.Tanh)
	case erf:
		each(dst, x, math32.Erf, math.Erf)
	case sigmoid:
		each(dst, x, logistic[float32], logistic[float64])
	case floor:
		each(dst, x, math32.Floor, math.Floor)
	case ceil:
		each(dst, x, math32.Ceil, math.Ceil)
	case roundToEven:
		each(dst, x, math32.RoundToEven, math.RoundToEven)
	}
}

func each[C float](dst, x []C, narrow func(float32) float32, wide func(float64) float64) {
	for i, v := range x {
		if sizeOf[C]() == 4 {
			dst[i] = C(narrow(float32(v)))
		} else {
			dst[i] = C(wide(float64(v)))
		}
	}
}

// logistic takes the exponential only of what can't overflow.
func logistic[C float](x C) C {
	var small C
	if sizeOf[C]() == 4 {
		small = C(math32.Exp(-math32.Abs(float32(x))))
	} else {
		small = C(math.Exp(-math.Abs(float64(x))))
	}
	above := small
	if x > 0 {
		above = 1
	}
	return above / (1 + small)
}

func powerOf(result format, x, y operand) *node {
	if result == float64Format {
		return elementwise("Pow", raiser[float64]{}, x, y)
	}
	return elementwise("Pow", raiser[float32]{}, x, y)
}

type raiser[C float] struct{}

func (raiser[C]) launch(j *job, shape cuda.Shape) error {
	return launchRaise[C](j.s, shape, j.memory[0], j.memory[1], j.memory[2], j.plan)
}

func (raiser[C]) loop(j *job) func(int) {
	dst, x, y := portOf[C](j, 0), portOf[C](j, 1), portOf[C](j, 2)
	return j.plan.eachTile(func(at *spot) {
		result := dst.result(at)
		raiseAll(result, readNumbers(x, at), readNumbers(y, at))
		writeNumbers(dst, at, result)
	})
}

//weft:kernel block=threads general gpuonly
func raise[C float](t gpu.Thread, dst, x, y []byte, p plan) {
	if at, some := p.own(t); some {
		a, b := loadNumbers[C](&at, 1, x), loadNumbers[C](&at, 2, y)
		inRounds(&at, 1, &a, &b, func(a, b []C) { raiseAll(a, a, b) })
		storeNumbers(&at, dst, &a)
	}
}

func raiseAll[C float](dst, x, y []C) {
	for i := range dst {
		if sizeOf[C]() == 4 {
			dst[i] = C(math32.Pow(float32(x[i]), float32(y[i])))
		} else {
			dst[i] = C(math.Pow(float64(x[i]), float64(y[i])))
		}
	}
}

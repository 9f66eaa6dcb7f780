package tensor

import (
	"math"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// Add gives x + y. Like all operations on elements, it broadcasts its operands by NumPy's rule. Integers wrap.
func Add[T Number, Y Term[T]](x Operand[T], y Y) Expr[T] {
	return exprOf[T](arithmetic("Add", add, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// Sub gives x - y.
func Sub[T Number, Y Term[T]](x Operand[T], y Y) Expr[T] {
	return exprOf[T](arithmetic("Sub", subtract, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// Mul gives x * y.
func Mul[T Number, Y Term[T]](x Operand[T], y Y) Expr[T] {
	return exprOf[T](arithmetic("Mul", multiply, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// Div gives x / y, as Go does. So for integers it rounds toward zero, and a y of zero is a [cuda.PanicError].
func Div[T Number, Y Term[T]](x Operand[T], y Y) Expr[T] {
	return exprOf[T](arithmetic("Div", divide, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// Mod gives x % y, as Go does.
func Mod[T Integer, Y Term[T]](x Operand[T], y Y) Expr[T] {
	return exprOf[T](arithmetic("Mod", remainder, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// Minimum gives min(x, y), as Go does: a NaN wins, and -0 is less than +0.
func Minimum[T Element, Y Term[T]](x Operand[T], y Y) Expr[T] {
	return exprOf[T](arithmetic("Minimum", minimum, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// Maximum is like [Minimum] for max(x, y).
func Maximum[T Element, Y Term[T]](x Operand[T], y Y) Expr[T] {
	return exprOf[T](arithmetic("Maximum", maximum, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// Equal gives x == y.
func Equal[T Element, Y Term[T]](x Operand[T], y Y) Expr[bool] {
	return exprOf[bool](arithmetic("Equal", equal, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// NotEqual gives x != y.
func NotEqual[T Element, Y Term[T]](x Operand[T], y Y) Expr[bool] {
	return exprOf[bool](arithmetic("NotEqual", unequal, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// Less gives x < y.
func Less[T Number, Y Term[T]](x Operand[T], y Y) Expr[bool] {
	return exprOf[bool](arithmetic("Less", less, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// LessEqual gives x <= y.
func LessEqual[T Number, Y Term[T]](x Operand[T], y Y) Expr[bool] {
	return exprOf[bool](arithmetic("LessEqual", atMost, formatOf[T](), numberOperand(x), termOperand[T](y, true)))
}

// Greater gives x > y.
func Greater[T Number, Y Term[T]](x Operand[T], y Y) Expr[bool] {
	return exprOf[bool](arithmetic("Greater", less, formatOf[T](), termOperand[T](y, true), numberOperand(x)))
}

// GreaterEqual gives x >= y.
func GreaterEqual[T Number, Y Term[T]](x Operand[T], y Y) Expr[bool] {
	return exprOf[bool](arithmetic("GreaterEqual", atMost, formatOf[T](), termOperand[T](y, true), numberOperand(x)))
}

// And gives x && y.
func And(x, y Operand[bool]) Expr[bool] {
	return exprOf[bool](arithmetic("And", minimum, formatOf[bool](), numberOperand(x), numberOperand(y)))
}

// Or gives x || y.
func Or(x, y Operand[bool]) Expr[bool] {
	return exprOf[bool](arithmetic("Or", maximum, formatOf[bool](), numberOperand(x), numberOperand(y)))
}

// Not gives !x.
func Not(x Operand[bool]) Expr[bool] {
	return exprOf[bool](unary("Not", equal, formatOf[bool](), numberOperand(x)))
}

// Neg gives -x.
func Neg[T Number](x Operand[T]) Expr[T] {
	return exprOf[T](unary("Neg", negate, formatOf[T](), numberOperand(x)))
}

// Abs gives the magnitude of x. That of the least signed integer is itself.
func Abs[T Number](x Operand[T]) Expr[T] {
	return exprOf[T](unary("Abs", magnitude, formatOf[T](), numberOperand(x)))
}

// operator is the same for all of a launch's threads, so a branch on it costs next to nothing.
type operator uint8

const (
	add operator = iota
	subtract
	multiply
	divide
	remainder
	minimum
	maximum
	equal
	unequal
	less
	atMost
	negate
	magnitude
)

// operation is an operator, and whether the int64s that it gets stand for uint64s.
type operation struct {
	operator operator
	unsigned bool
}

// unary gives the operator a second operand of zero.
func unary(name string, op operator, f format, x operand) *node {
	return arithmetic(name, op, f, x, constantBits(f, 0))
}

func arithmetic(name string, op operator, f format, x, y operand) *node {
	o := operation{op, f == uint64Format}
	return elementwise(name, choose(f, calculatorOf[float32], calculatorOf[float64], calculatorOf[int64])(o), x, y)
}

type calculator[C wide] struct{ operation }

func calculatorOf[C wide](o operation) kernel { return calculator[C]{o} }

func (c calculator[C]) launch(j *job, shape cuda.Shape) error {
	return launchCalculate[C](j.s, shape, j.memory[0], j.memory[1], j.memory[2], j.plan, c.operation)
}

func (c calculator[C]) loop(j *job) func(int) {
	dst, x, y := portOf[C](j, 0), portOf[C](j, 1), portOf[C](j, 2)
	return j.plan.eachTile(func(at *spot) {
		result := dst.result(at)
		if c.divides() {
			divideAll(c.operation, result, readNumbers(x, at), readNumbers(y, at))
		} else {
			operate(c.operation, result, readNumbers(x, at), readNumbers(y, at))
		}
		writeNumbers(dst, at, result)
	})
}

//weft:kernel block=threads general gpuonly
func calculate[C wide](t gpu.Thread, dst, x, y []byte, p plan, o operation) {
	at, some := p.own(t)
	if !some {
		return
	}
	first, second := fetchBoth[C](&at, x, y)
	a, b := widen[C](&first, p.tracks[1].format), widen[C](&second, p.tracks[2].format)
	switch {
	case !o.divides():
		operate(o, a[:], a[:], b[:])
	case isFloat[C]():
		divideAll(o, a[:], a[:], b[:])
	default:
		inRounds(&at, 1, &a, &b, func(a, b []C) { divideAll(o, a, a, b) })
	}
	storeNumbers(&at, dst, &a)
}

func (o operation) divides() bool { return o.operator == divide || o.operator == remainder }

func divideAll[C wide](o operation, dst, x, y []C) {
	x, y = x[:len(dst)], y[:len(dst)]
	for i := range dst {
		var quotient C
		if !isFloat[C]() && o.unsigned {
			quotient = C(uint64(x[i]) / uint64(y[i]))
		} else {
			quotient = x[i] / y[i]
		}
		if !isFloat[C]() && o.operator == remainder {
			quotient = x[i] - quotient*y[i]
		}
		dst[i] = quotient
	}
}

// operate serves both devices, with a tile or with a lane's items. A comparison gives 0 or 1.
func operate[C wide](o operation, dst, x, y []C) {
	x, y = x[:len(dst)], y[:len(dst)]
	// Less this, unsigned numbers have the order of signed ones. It leaves any float as it is.
	var bias C
	if !isFloat[C]() && o.unsigned {
		bias = math.MinInt64
	}
	switch o.operator {
	case add:
		for i := range dst {
			dst[i] = x[i] + y[i]
		}
	case subtract:
		for i := range dst {
			dst[i] = x[i] - y[i]
		}
	case multiply:
		for i := range dst {
			dst[i] = x[i] * y[i]
		}
	case minimum:
		for i := range dst {
			dst[i] = min(x[i]-bias, y[i]-bias) - bias
		}
	case maximum:
		for i := range dst {
			dst[i] = max(x[i]-bias, y[i]-bias) - bias
		}
	case equal, unequal:
		for i := range dst {
			dst[i] = oneIf[C](x[i] == y[i] == (o.operator == equal))
		}
	case less:
		for i := range dst {
			dst[i] = oneIf[C](x[i]-bias < y[i]-bias)
		}
	case atMost:
		for i := range dst {
			dst[i] = oneIf[C](x[i]-bias <= y[i]-bias)
		}
	case negate:
		for i := range dst {
			dst[i] = -x[i]
		}
	default:
		for i := range dst {
			if bias == 0 {
				dst[i] = max(x[i], -x[i])
			} else {
				dst[i] = x[i]
			}
		}
	}
}

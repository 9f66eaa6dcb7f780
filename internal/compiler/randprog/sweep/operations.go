package sweep

import (
	"fmt"
	"math/bits"
	"strings"
)

// An integer of any type is held in a uint64, as Go's conversion makes it.

type integer interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
}

type typ struct {
	name       string
	bits       int
	operations []*operation
	// wrap converts to the type.
	wrap func(uint64) uint64
	// edges are the values that operands take.
	edges [edgeCount]uint64
	// operand and setOperand reach the operands of the type in a row.
	operand    func(r *Row, column int) uint64
	setOperand func(r *Row, column int, v uint64)
}

type operation struct {
	// format is Go that sets the variable $v from $a and $b.
	format string
	// operands has one type or two.
	operands []*typ
	apply    func(a, b uint64) uint64
	// divides says that there is no result where b is zero.
	divides bool
	// ordering operations are also nested three deep.
	ordering, converts bool
}

const edgeCount = 16

var types = []*typ{
	newType(func(r *Row) *[columns]int8 { return &r.Int8 }),
	newType(func(r *Row) *[columns]uint8 { return &r.Uint8 }),
	newType(func(r *Row) *[columns]int16 { return &r.Int16 }),
	newType(func(r *Row) *[columns]uint16 { return &r.Uint16 }),
	newType(func(r *Row) *[columns]int32 { return &r.Int32 }),
	newType(func(r *Row) *[columns]uint32 { return &r.Uint32 }),
	newType(func(r *Row) *[columns]int64 { return &r.Int64 }),
	newType(func(r *Row) *[columns]uint64 { return &r.Uint64 }),
}

func init() {
	for _, to := range types {
		for _, from := range types {
			if from != to {
				to.operations = append(to.operations, &operation{
					format: "$v := " + to.name + "($a)", operands: []*typ{from},
					apply: func(a, _ uint64) uint64 { return to.wrap(a) }, ordering: true, converts: true,
				})
			}
		}
	}
}

func newType[T integer](field func(*Row) *[columns]T) *typ {
	t := &typ{
		name:       fmt.Sprintf("%T", T(0)),
		bits:       widthOf[T](),
		wrap:       func(v uint64) uint64 { return uint64(T(v)) },
		operand:    func(r *Row, column int) uint64 { return uint64(field(r)[column]) },
		setOperand: func(r *Row, column int, v uint64) { field(r)[column] = T(v) },
	}
	// Besides the ends of the range, these have the ends of shift counts, and of
	// the type of half the width.
	width, top, half := uint64(t.bits), uint64(1)<<(t.bits-1), uint64(1)<<(t.bits/2)
	for i, v := range [edgeCount]uint64{
		0, 1, 2, 1<<64 - 1, 1<<64 - 2, top, top + 1, top - 1,
		width - 1, width, half, half - 1, half / 2, -half / 2, 0x9e3779b97f4a7cd5, 0x6a09e667_33bc4923,
	} {
		t.edges[i] = t.wrap(v)
	}
	t.operations = operationsOf[T](t)
	return t
}

func widthOf[T integer]() (width int) {
	for v := T(1); v != 0; v <<= 1 {
		width++
	}
	return width
}

func operationsOf[T integer](t *typ) (all []*operation) {
	names := strings.NewReplacer("$T", t.name, "$U", fmt.Sprint("uint", t.bits), "$N", fmt.Sprint(t.bits))
	add := func(format string, apply func(a, b T) T) *operation {
		op := &operation{format: names.Replace(format), operands: []*typ{t}, apply: func(a, b uint64) uint64 { return uint64(apply(T(a), T(b))) }}
		if strings.Contains(format, "$b") {
			op.operands = append(op.operands, t)
		}
		all = append(all, op)
		return op
	}
	compare := func(relation string, holds func(a, b T) bool) *operation {
		return add("var $v $T; if $a "+relation+" $b { $v = 1 }", func(a, b T) T {
			if holds(a, b) {
				return 1
			}
			return 0
		})
	}
	spare := 64 - t.bits
	unsigned := func(v T) uint64 { return uint64(v) << spare >> spare }

	add("$v := $a + $b", func(a, b T) T { return a + b })
	add("$v := $a - $b", func(a, b T) T { return a - b })
	add("$v := $a * $b", func(a, b T) T { return a * b })
	add("if $b == 0 { return }; $v := $a / $b", func(a, b T) T { return a / b }).divides = true
	add("if $b == 0 { return }; $v := $a % $b", func(a, b T) T { return a % b }).divides = true
	add("$v := $a & $b", func(a, b T) T { return a & b })
	add("$v := $a | $b", func(a, b T) T { return a | b })
	add("$v := $a ^ $b", func(a, b T) T { return a ^ b })
	add("$v := $a &^ $b", func(a, b T) T { return a &^ b })
	add("$v := $a << $U($b)", func(a, b T) T { return a << unsigned(b) })
	add("$v := $a >> $U($b)", func(a, b T) T { return a >> unsigned(b) })
	add("$v := min($a, $b)", func(a, b T) T { return min(a, b) }).ordering = true
	add("$v := max($a, $b)", func(a, b T) T { return max(a, b) }).ordering = true
	// Nested three deep, these three stand for the other comparisons too.
	compare("<", func(a, b T) bool { return a < b }).ordering = true
	compare("<=", func(a, b T) bool { return a <= b }).ordering = true
	compare("==", func(a, b T) bool { return a == b }).ordering = true
	compare(">", func(a, b T) bool { return a > b })
	compare(">=", func(a, b T) bool { return a >= b })
	compare("!=", func(a, b T) bool { return a != b })
	add("$v := -$a", func(a, _ T) T { return -a }).ordering = true
	add("$v := ^$a", func(a, _ T) T { return ^a })
	if ^T(0) < 0 {
		add("$v := $a; if $v < 0 { $v = -$v }", func(a, _ T) T { return max(a, -a) }).ordering = true
		return all
	}
	add("$v := bits.RotateLeft$N($a, int($b))", func(a, b T) T { n := int(b) & (t.bits - 1); return a<<n | a>>(t.bits-n) })
	add("$v := $T(bits.OnesCount$N($a))", func(a, _ T) T { return T(bits.OnesCount64(uint64(a))) })
	add("$v := $T(bits.Len$N($a))", func(a, _ T) T { return T(bits.Len64(uint64(a))) })
	add("$v := $T(bits.TrailingZeros$N($a))", func(a, _ T) T { return T(min(bits.TrailingZeros64(uint64(a)), t.bits)) })
	add("$v := bits.Reverse$N($a)", func(a, _ T) T { return T(bits.Reverse64(uint64(a)) >> spare) })
	if t.bits >= 32 {
		add("$v, _ := bits.Mul$N($a, $b)", func(a, b T) T { hi, _ := bits.Mul64(uint64(a)<<spare, uint64(b)); return T(hi) })
	}
	return all
}

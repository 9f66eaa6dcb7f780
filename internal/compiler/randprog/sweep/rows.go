package sweep

import (
	"fmt"
	"math/rand/v2"
)

const columns = 4

// Row has one thread's operands, in each type.
type Row struct {
	Int8   [columns]int8
	Uint8  [columns]uint8
	Int16  [columns]int16
	Uint16 [columns]uint16
	Int32  [columns]int32
	Uint32 [columns]uint32
	Int64  [columns]int64
	Uint64 [columns]uint64
}

// Rows returns rows in which any three columns have every combination of edge
// values. They are shuffled, so that any run of them is a fair sample.
func Rows() []Row {
	rows := make([]Row, edgeCount*edgeCount*edgeCount)
	for i, n := range rand.New(rand.NewPCG(0, 0)).Perm(len(rows)) {
		a, b, c := n%edgeCount, n/edgeCount%edgeCount, n/edgeCount/edgeCount
		for column, edge := range [columns]int{a, b, c, (a + b + c) % edgeCount} {
			for _, t := range types {
				t.setOperand(&rows[i], column, t.edges[edge])
			}
		}
	}
	return rows
}

// Check compares a kernel's results for e, one for each row, with Go's. Where e
// divides by zero, the result must be left as zero.
func (e *Expr) Check(rows []Row, got []uint64) error {
	for i := range rows {
		if want, _ := e.eval(&rows[i]); got[i] != want {
			return fmt.Errorf("%v\n\tgives %#x, want %#x, with%s", e, got[i], want, e.describeOperands(&rows[i]))
		}
	}
	return nil
}

func (e *Expr) eval(r *Row) (v uint64, ok bool) {
	switch {
	case e.constant:
		return e.value, true
	case e.op == nil:
		return e.typ.operand(r, e.column), true
	}
	var args [2]uint64
	for i, a := range e.args {
		if args[i], ok = a.eval(r); !ok {
			return 0, false
		}
	}
	if e.op.divides && args[1] == 0 {
		return 0, false
	}
	return e.op.apply(args[0], args[1]), true
}

func (e *Expr) describeOperands(r *Row) (text string) {
	if e.op == nil && !e.constant {
		return fmt.Sprintf(" %s=%s", e.load(), e.typ.literal(e.typ.operand(r, e.column)))
	}
	for _, a := range e.args {
		text += a.describeOperands(r)
	}
	return text
}

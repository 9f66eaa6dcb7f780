package sweep

import "math/rand/v2"

// Expr is an operation on other expressions, or an operand.
type Expr struct {
	typ  *typ
	op   *operation
	args []*Expr
	// An operand is a constant value, or is loaded from a column of the row.
	constant bool
	value    uint64
	column   int
}

// Expressions returns the whole sweep, at every width and signedness:
//
//   - each operation, on loaded operands and with each edge value as a constant;
//   - each operation with each other as either operand;
//   - each tree of three of min, max, negation, abs, comparison and conversion;
//   - those of [Packed].
//
// Nested ones come again with constant and with repeated operands, which the seed picks.
func Expressions(seed uint64) (all []*Expr) {
	r := rand.New(rand.NewPCG(seed, 0))
	for _, t := range types {
		for _, e := range trees(t, 1, false) {
			all = append(all, e.vary(nil))
			for i := range e.args {
				for _, v := range e.args[i].typ.edges {
					all = append(all, e.vary(func(operands []*Expr) { operands[i].constant, operands[i].value = true, v }))
				}
			}
		}
		for _, e := range trees(t, 2, false) {
			all = append(all, e.variants(r, true)...)
		}
		for _, e := range trees(t, 3, true) {
			all = append(all, e.variants(r, false)...)
		}
	}
	return append(all, Packed(seed)...)
}

// trees returns each expression of type t that has n operations. They share
// their parts, and their operands have no columns yet.
func trees(t *typ, n int, ordering bool) (all []*Expr) {
	if n == 0 {
		return []*Expr{{typ: t}}
	}
	for _, op := range t.operations {
		switch {
		case ordering && !op.ordering:
		case len(op.operands) == 1:
			for _, a := range trees(op.operands[0], n-1, ordering) {
				// The pairs have the conversions of conversions.
				if !ordering || !op.converts || a.op == nil || !a.op.converts {
					all = append(all, &Expr{typ: t, op: op, args: []*Expr{a}})
				}
			}
		default:
			for left := range n {
				right := trees(t, n-1-left, ordering)
				for _, a := range trees(t, left, ordering) {
					for _, b := range right {
						all = append(all, &Expr{typ: t, op: op, args: []*Expr{a, b}})
					}
				}
			}
		}
	}
	return all
}

// vary returns a copy whose operands have a column each, until change alters them.
func (e *Expr) vary(change func(operands []*Expr)) *Expr {
	var operands []*Expr
	var clone func(*Expr) *Expr
	clone = func(e *Expr) *Expr {
		c := &Expr{typ: e.typ, op: e.op, column: len(operands)}
		if e.op == nil {
			operands = append(operands, c)
		}
		for _, a := range e.args {
			c.args = append(c.args, clone(a))
		}
		return c
	}
	e = clone(e)
	if change != nil {
		change(operands)
	}
	return e
}

// variants returns e with loaded operands, and then with constant or repeated
// ones: in each way if thorough, and otherwise in one.
func (e *Expr) variants(r *rand.Rand, thorough bool) []*Expr {
	var n int
	all := []*Expr{e.vary(func(operands []*Expr) { n = len(operands) })}
	if n == 1 {
		return all
	}
	constants := func(which ...int) *Expr {
		return e.vary(func(operands []*Expr) {
			for _, i := range which {
				operands[i].constant, operands[i].value = true, operands[i].typ.edges[r.IntN(edgeCount)]
			}
		})
	}
	order := r.Perm(n)
	repeated := e.vary(func(operands []*Expr) { operands[order[0]].column = order[1] })
	if !thorough {
		return append(all, []*Expr{repeated, constants(order[0])}[r.IntN(2)])
	}
	for i := range n {
		all = append(all, constants(i))
	}
	if n > 2 {
		all = append(all, constants(order[1:]...))
	}
	return append(all, repeated)
}

// Package sweep writes kernels that nest integer operations in every way, to
// find the combinations that a compiler gets wrong. Go's own operators give the
// right values, so checking them takes no Go toolchain.
//
// [Expressions] lists the cases, [Source] makes a kernel of some, and [Rows]
// gives it every combination of edge values as operands:
//
//	exprs, rows := sweep.Expressions(0)[:64], sweep.Rows()
//	source := sweep.Source("K", exprs)
//	// Compile it, and launch it with a thread for each row and expression.
//	err := exprs[i].Check(rows, out[i*len(rows):][:len(rows)])
package sweep

// Package ir is the compiler's intermediate form: functions in SSA form whose
// values are all scalars, over byte-addressed memory.
//
// Lowering splits Go's aggregates into scalars or leaves them in memory, so no
// pass needs to know Go's types. Arithmetic has Go's meaning: integers wrap.
// A run-time check is one instruction, not a branch, so blocks stay long and
// checks are easy to move.
//
// Values have no use lists. A pass replaces a value with [Value.Replace], and
// [Func.Sweep] then rewrites the uses and drops it.
//
// # Text
//
// [Program.Format] prints a program and [Parse] reads it, so that a pass can be
// tested without the rest of the compiler:
//
//	kernel block=[128 1 1]
//	param name="x" kind=slice writes
//	input param=0
//	input param=0 offset=8
//	symbol @tile space=shared size=512
//
//	func entry(x ptr, n i64 {limit=1000})
//	start:
//		ok bool = below thread.x n
//		check index ok thread.x n      ; a comment
//		p ptr = offset x thread.x [4]
//		store p f32(1.5)
//		return
//
// A declaration lists the fields of its struct that are not zero, in lower case.
// There is one for the [Program], for its kernel, and for each parameter, [Input],
// [Symbol], [Table], [Extern] and [Message]. A message that has only a Check, or only
// a Format, needs none. `extern root = "math.Sqrt"` starts from a row of package
// intrinsic. The entries are the function named entry, and those marked {variant}.
//
// An instruction gives its op, Aux, arguments and successors, then its Int in
// brackets and other fields in braces. A bare number has the type that the op
// demands, or that of the value that it is compared with, or else i64.
package ir

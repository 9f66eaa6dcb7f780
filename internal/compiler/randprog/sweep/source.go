package sweep

import (
	"fmt"
	"strings"
)

// BlockSize is the number of threads in a block of the kernels.
const BlockSize = 64

// Source returns a Go file of package programs, with one kernel. Its thread at
// (x, y) sets out[y*len(rows)+x] to the value of exprs[y] for rows[x]:
//
//	func Name(t gpu.Thread, rows []Row, out []uint64)
//
// Each expression has a case and loads of its own. If two shared a value, the
// compilers would keep it whole, and not fuse its operation with the next.
func Source(kernel string, exprs []*Expr) string {
	var b strings.Builder
	fmt.Fprintf(&b, `package programs

import (
	"math"
	"math/bits"

	"github.com/weft-gpu/weft/gpu"
)

const _, _ = bits.UintSize, math.Pi

//weft:kernel block=%d
func %s(t gpu.Thread, rows []struct {
`, BlockSize, kernel)
	for _, t := range types {
		fmt.Fprintf(&b, "\t%s [%d]%[1]s\n", t.name, columns)
	}
	b.WriteString("}, out []uint64) {\n\tx, y := t.Global().X, t.Block().Y\n\tr, result := &rows[x], &out[y*len(rows)+x]\n\t_ = r\n\tswitch y {\n")
	for i, e := range exprs {
		fmt.Fprintf(&b, "\tcase %d:\n\t\t%v\n", i, e)
	}
	b.WriteString("\t}\n}\n")
	return b.String()
}

// String returns the statements that compute e in a kernel.
func (e *Expr) String() string {
	var statements []string
	// A constant is put in a variable, since Go refuses overflow in constant expressions.
	var write func(*Expr) string
	write = func(e *Expr) string {
		var replace []string
		format := "$v := " + e.load()
		switch {
		case e.op != nil:
			format = e.op.format
			for i, a := range e.args {
				replace = append(replace, []string{"$a", "$b"}[i], write(a))
			}
		case e.constant:
			format = fmt.Sprintf("$v := %s(%s)", e.typ.name, e.typ.literal(e.value))
		}
		name := fmt.Sprint("v", len(statements))
		for replace = append(replace, "$v", name); len(replace) > 0; replace = replace[2:] {
			format = strings.ReplaceAll(format, replace[0], replace[1])
		}
		statements = append(statements, format)
		return name
	}
	last := write(e)
	return strings.Join(statements, "; ") + "; *result = uint64(" + last + ")"
}

func (e *Expr) load() string { return fmt.Sprintf("r.%s[%d]", e.typ.name, e.column) }

func (t *typ) literal(v uint64) string {
	if t.name[0] == 'u' {
		return fmt.Sprint(v)
	}
	return fmt.Sprint(int64(v))
}

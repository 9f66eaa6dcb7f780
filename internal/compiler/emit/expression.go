package emit

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// bare returns an expression for v, of exactly v's type.
func (w *writer) bare(v *ir.Value) string {
	switch {
	case v.Op == ir.Const:
		return constant(v)
	case v.Op == ir.Address:
		return w.address(v.Symbol())
	case v.Op == ir.Special:
		return w.special(ir.Register(v.Int))
	case v.Op == ir.Result:
		return w.results[v.Args[0]][v.Int]
	case v.Op == ir.Local:
		return "(ptr)" + v.String()
	case w.inlined[v.ID]:
		return w.expression(v)
	default:
		return v.String()
	}
}

// operand is bare in a form that can follow any operator.
func (w *writer) operand(v *ir.Value) string {
	text := w.bare(v)
	if w.inlined[v.ID] || strings.HasPrefix(text, "-") {
		return "(" + text + ")"
	}
	return text
}

func (w *writer) each(values []*ir.Value) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = w.bare(v)
	}
	return texts
}

func (w *writer) list(values []*ir.Value) string { return strings.Join(w.each(values), ", ") }

func constant(v *ir.Value) string {
	switch t := v.Type; {
	case t == ir.Bool:
		return v.String()
	case t == ir.Ptr:
		return "(ptr)0"
	case t.IsFloat():
		x := t.Float(v.Int)
		switch {
		case (math.IsInf(x, 0) || math.IsNaN(x)) && t == ir.F32:
			return fmt.Sprintf("w_bits<f32>(%#xu)", uint32(v.Int))
		case math.IsInf(x, 0) || math.IsNaN(x):
			return fmt.Sprintf("w_bits<f64>(%#xull)", uint64(v.Int))
		case t == ir.F32:
			return strconv.FormatFloat(x, 'x', -1, 32) + "f"
		}
		return strconv.FormatFloat(x, 'x', -1, 64)
	case t == ir.I64 && v.Int == math.MinInt64:
		return "(i64)(1ull << 63)"
	case t.Size() < 4 || t == ir.I32 && v.Int == math.MinInt32:
		return fmt.Sprintf("(%s)%s", t, v)
	default:
		return v.String() + map[ir.Type]string{ir.U32: "u", ir.I64: "ll", ir.U64: "ull"}[t]
	}
}

func (w *writer) special(r ir.Register) string {
	if r < ir.DynamicSharedBytes {
		return fmt.Sprintf("(i64)%s.%c", [...]string{"threadIdx", "blockIdx", "blockDim", "gridDim"}[r/3], "xyz"[r%3])
	}
	if r == ir.DynamicSharedBytes {
		w.runtime["shared"] = true
		return "w_dynamic_shared_bytes()"
	}
	// The fast entry's grid is small enough for 32 bits.
	wide := "(u64)"
	if w.f == w.Fast {
		wide = ""
	}
	threads, thread := "(blockDim.x * blockDim.y * blockDim.z)", "threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)"
	if b := w.Kernel.Block; b != [3]int{} {
		threads = strconv.Itoa(b[0] * b[1] * b[2])
		if b[1]*b[2] == 1 {
			thread = "threadIdx.x"
		}
	}
	if r == ir.ThreadCount {
		return fmt.Sprintf("(i64)(%sgridDim.x * gridDim.y * gridDim.z * %s)", wide, threads)
	}
	return fmt.Sprintf("(i64)((blockIdx.x + gridDim.x * %s(blockIdx.y + gridDim.y * blockIdx.z)) * %s + %s)", wide, threads, thread)
}

var operators = map[ir.Op]string{
	ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/", ir.Rem: "%", ir.And: "&", ir.Or: "|", ir.Xor: "^",
	ir.Shl: "<<", ir.Shr: ">>", ir.Eq: "==", ir.Ne: "!=", ir.Lt: "<", ir.Le: "<=",
}

func (w *writer) infix(v *ir.Value, cast string) string {
	return fmt.Sprintf("%s%s %s %[1]s%[4]s", cast, w.operand(v.Args[0]), operators[v.Op], w.operand(v.Args[1]))
}

func (w *writer) expression(v *ir.Value) string {
	x := v.Args[0]
	switch v.Op {
	case ir.Eq, ir.Ne, ir.Lt, ir.Le:
		return w.infix(v, "")
	case ir.Below:
		return fmt.Sprintf("(%s)%s < (%[1]s)%[3]s", x.Type.Unsigned(), w.operand(x), w.operand(v.Args[1]))
	case ir.Convert:
		return w.conversion(v)
	case ir.Bitcast:
		return fmt.Sprintf("w_bits<%s>(%s)", v.Type, w.bare(x))
	case ir.Round:
		return w.bare(x)
	case ir.Select:
		return fmt.Sprintf("%s ? %s : %s", w.operand(x), w.operand(v.Args[1]), w.operand(v.Args[2]))
	case ir.Offset:
		if v.Int == 1 {
			return w.operand(x) + " + " + w.operand(v.Args[1])
		}
		return fmt.Sprintf("%s + %s * %d", w.operand(x), w.operand(v.Args[1]), v.Int)
	}
	switch {
	case v.Type.IsFloat():
		return w.floatExpression(v)
	case v.Type != ir.Bool:
		return w.integerExpression(v)
	case v.Op == ir.Not:
		return "!" + w.operand(x)
	default:
		return "(bool)(" + w.infix(v, "") + ")"
	}
}

func (w *writer) conversion(v *ir.Value) string {
	x := v.Args[0]
	if v.Type.Size() == 2 && x.Type.IsInt() && x.Type.Size() > 2 {
		return fmt.Sprintf("(%s)w_wide((u32)%s)", v.Type, w.operand(x))
	}
	if !x.Type.IsFloat() || v.Type.IsFloat() {
		return fmt.Sprintf("(%s)%s", v.Type, w.operand(x))
	}
	// Narrower types wrap from the next wider one, as they do on amd64.
	through := v.Type
	if v.Type.Size() < 4 {
		through = ir.I32
	} else if v.Type == ir.U32 {
		through = ir.I64
	}
	w.runtime["float"] = true
	return fmt.Sprintf("(%s)w_to_%s(%s)", v.Type, through, w.bare(x))
}

// markRounded marks the products that x may be, so that they stay out of any sum.
func (w *writer) markRounded(x *ir.Value) {
	if w.rounded[x.ID] {
		return
	}
	w.rounded[x.ID] = true
	if x.Op == ir.Round || x.Op == ir.Neg || x.Op == ir.Phi || x.Op == ir.Select {
		for _, a := range x.Args {
			w.markRounded(a)
		}
	}
}

func (w *writer) floatExpression(v *ir.Value) string {
	// An operation with an explicit rounding mode is never fused.
	exact := func() string {
		return fmt.Sprintf("__%c%s_rn(%s)", map[ir.Type]byte{ir.F32: 'f', ir.F64: 'd'}[v.Type], v.Op, w.list(v.Args))
	}
	switch v.Op {
	case ir.Neg:
		return "-" + w.operand(v.Args[0])
	case ir.Min, ir.Max:
		w.runtime["minmax"] = true
		return fmt.Sprintf("w_f%s(%s)", v.Op, w.list(v.Args))
	case ir.Div:
		if y := v.Args[1]; y.IsConst() && y.Type.Float(y.Int) == 0 { // which C++ leaves undefined
			return exact()
		}
	case ir.Mul:
		if w.rounded[v.ID] {
			return exact()
		}
	case ir.Add, ir.Sub:
		if v.Args[0].Op == ir.Round || v.Args[1].Op == ir.Round { // the product may be in memory or in a callee
			return exact()
		}
	}
	return w.infix(v, "")
}

// integerExpression works in unsigned types wherever C++ could overflow a
// signed one, which includes the int that it widens small types to.
func (w *writer) integerExpression(v *ir.Value) string {
	t, x := v.Type, v.Args[0]
	unsigned := "(u32)"
	if t.Size() == 8 {
		unsigned = "(u64)"
	}
	isNative := t.Size() >= 4 && (v.NoWrap || !t.IsSigned())
	if isNative {
		unsigned = ""
	}
	var text string
	switch v.Op {
	case ir.Min, ir.Max:
		return fmt.Sprintf("w_%s(%s)", v.Op, w.list(v.Args))
	case ir.Add, ir.Sub, ir.Mul:
		text = w.infix(v, unsigned)
	case ir.Neg:
		text = "0 - " + unsigned + w.operand(x)
	case ir.Not:
		text, isNative = "~"+w.operand(x), t.Size() >= 4
	case ir.Shl, ir.Shr:
		count := fmt.Sprintf("((u32)%s & %d)", w.operand(v.Args[1]), t.Bits()-1)
		if v.Args[1].IsConst() {
			count = strconv.FormatInt(v.Args[1].Int&(t.Bits()-1), 10)
		}
		if v.Op == ir.Shr {
			unsigned, isNative = "", t.Size() >= 4
		}
		text = fmt.Sprintf("%s%s %s %s", unsigned, w.operand(x), operators[v.Op], count)
	case ir.Div, ir.Rem:
		if y := v.Args[1]; !isNative && t.Size() >= 4 && (!y.IsConst() || y.Is(-1)) {
			return fmt.Sprintf("w_%s(%s)", v.Op, w.list(v.Args))
		}
		fallthrough
	default:
		text, isNative = w.infix(v, ""), t.Size() >= 4
	}
	switch {
	case isNative:
		return text
	case t.Size() == 2 && slices.Contains([]ir.Op{ir.Add, ir.Sub, ir.Mul, ir.Div}, v.Op):
		return fmt.Sprintf("(%s)w_wide(%s)", t, text)
	}
	return fmt.Sprintf("(%s)(%s)", t, text)
}

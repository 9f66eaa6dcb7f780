package opt

import (
	"math/bits"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// vectorBytes is the size of the widest access.
const vectorBytes = 16

// multiple says that a parameter of an entry has so many low bits that are zero.
type multiple struct {
	param *ir.Value
	zeros int
}

// aligner shows that values are multiples of powers of two, given that some parameters are.
type aligner struct {
	// ofSlices lets it ask that of the address of a slice, and ofStrides of a factor or a step.
	ofSlices, ofStrides bool
	needs               []multiple
	// phis are taken to have so many zeros while their arguments are looked at.
	phis map[*ir.Value]int
	fuel int
}

// shows reports whether a value has some low bits that are zero, and adds what that needs.
func (a *aligner) shows(v *ir.Value, zeros int) bool {
	a.fuel = 200
	return a.try(v, zeros, false)
}

// try adds no needs if it fails.
func (a *aligner) try(v *ir.Value, zeros int, isStride bool) bool {
	before := len(a.needs)
	if a.fuel--; zeros <= 0 || a.fuel >= 0 && a.byOperation(v, zeros, isStride) {
		return true
	}
	a.needs = a.needs[:before]
	return false
}

func (a *aligner) byOperation(v *ir.Value, zeros int, isStride bool) bool {
	arg := func(i, zeros int) bool { return a.try(v.Args[i], zeros, isStride) }
	shift := func() int { return int(v.Args[1].Int & (v.Type.Bits() - 1)) }
	switch v.Op {
	case ir.Const:
		return bits.TrailingZeros64(uint64(v.Int)) >= zeros
	case ir.Address, ir.Alloc: // in a frame or on the heap
		return 1<<zeros <= ir.SymbolAlign
	case ir.Param:
		a.needs = append(a.needs, multiple{v, zeros})
		return v.Type == ir.Ptr && a.ofSlices || v.Type.IsInt() && a.ofStrides && isStride
	case ir.Offset:
		return arg(1, zeros-bits.TrailingZeros64(uint64(v.Int))) && arg(0, zeros)
	case ir.Add, ir.Sub, ir.Or, ir.Rem, ir.Min, ir.Max:
		// What a loop adds to its counter is a stride.
		return arg(0, zeros) && a.try(v.Args[1], zeros, isStride || a.phis[v.Args[0]] > 0)
	case ir.Mul:
		x, y := trailingZeros(v.Args[0]), trailingZeros(v.Args[1])
		return x+y >= zeros || a.try(v.Args[1], zeros-x, true) || a.try(v.Args[0], zeros-y, true)
	case ir.And:
		return arg(1, zeros) || arg(0, zeros)
	case ir.Shl:
		return v.Args[1].IsConst() && arg(0, zeros-shift())
	case ir.Div:
		d := v.Args[1]
		more := zeros + bits.TrailingZeros64(uint64(d.Int))
		return d.IsConst() && bits.OnesCount64(uint64(d.Int)) == 1 && more < min(int(v.Type.Bits()), 32) && arg(0, more)
	case ir.Convert:
		return v.Args[0].Type.IsInt() && arg(0, zeros)
	case ir.Phi:
		if assumed, ok := a.phis[v]; ok {
			return zeros <= assumed
		}
		if a.phis == nil {
			a.phis = map[*ir.Value]int{}
		}
		a.phis[v] = zeros
		defer delete(a.phis, v)
		return !slices.ContainsFunc(v.Args, func(w *ir.Value) bool { return !a.try(w, zeros, isStride) })
	default:
		return false
	}
}

// trailingZeros returns how many low bits of v are surely zero. It looks no further than a constant factor.
func trailingZeros(v *ir.Value) int {
	switch {
	case v.IsConst():
		return bits.TrailingZeros64(uint64(v.Int))
	case v.Op == ir.Mul && v.Args[1].IsConst():
		return trailingZeros(v.Args[1])
	default:
		return 0
	}
}

// provenZeros returns how many low bits of v are zero in any launch, up to those of a large block.
func provenZeros(v *ir.Value) (zeros int) {
	for zeros < 16 && new(aligner).shows(v, zeros+1) {
		zeros++
	}
	return zeros
}

// requireMultiples makes them conditions of f.
func (k *kernel) requireMultiples(f *ir.Func, needs []multiple) bool {
	launch := k.launchValues()
	var list []requirement
	for _, m := range needs {
		list = append(list, requirement{test: abi.Multiple, x: launch.argument(m.param), n: 1 << m.zeros})
	}
	return k.require(f, list...)
}

// isProvenAligned reports whether v tests an address that is surely a multiple of its size.
// It may add conditions to make that so.
func (k *kernel) isProvenAligned(v *ir.Value) bool {
	if v.Op != ir.External || v.Extern().Func != intrinsic.Aligned || !v.Args[1].IsConst() {
		return false
	}
	f := v.Block.Func
	a := aligner{ofSlices: slices.Contains(k.refinable(), f)}
	return a.shows(v.Args[0], bits.TrailingZeros64(uint64(v.Args[1].Int))) &&
		!slices.ContainsFunc(a.needs, func(m multiple) bool { return k.slice(m.param) == nil }) && (a.needs == nil || k.requireMultiples(f, a.needs))
}

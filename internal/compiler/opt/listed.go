package opt

import (
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// listedVariant starts the names of the variants for values that the directive lists.
const listedVariant = "listed"

// specializeListed adds a copy of the plain variant for each combination of listed values,
// in which they are constants. The first combination is preferred.
func specializeListed(k *kernel) {
	// Each combination has a value for each of inputs.
	var inputs []int
	combinations := [][]int64{nil}
	for i, input := range k.Inputs {
		if len(input.Listed) == 0 {
			continue
		}
		var longer [][]int64
		for _, start := range combinations {
			for _, value := range input.Listed {
				longer = append(longer, append(slices.Clip(start), value))
			}
		}
		inputs, combinations = append(inputs, i), longer
	}
	if len(inputs) == 0 || k.skips("specialize") {
		return
	}
	if len(k.Variants) == 0 {
		k.refuseListed(0, len(combinations))
		return
	}
	plain := k.Variants[0]
	for _, i := range inputs {
		// No launch with such a value would be plain.
		if slices.ContainsFunc(k.Inputs[i].Listed, func(n int64) bool { return n < 0 || n > abi.FastLimit }) {
			plain.Params[i].Limit, k.Kernel.Params[k.Inputs[i].Param].Small = 0, false
		}
	}
	for n, values := range combinations {
		f := plain.Clone(fmt.Sprint(listedVariant, n+1))
		if !k.fix(f, inputs, values) || !k.hasRoomFor(f) {
			k.refuseListed(n, len(combinations))
			return
		}
		k.Variants = slices.Insert(k.Variants, 1, f)
	}
}

// fix makes f the variant for launches whose inputs have some values.
func (k *kernel) fix(f *ir.Func, inputs []int, values []int64) bool {
	constants := map[*ir.Value]*ir.Value{}
	for j, i := range inputs {
		p := f.Params[i]
		if !k.require(f, requirement{test: abi.Equal, x: k.launchValues().argument(p), n: values[j]}) {
			return false
		}
		constants[p] = f.Const(p.Type, values[j])
	}
	for v := range f.Values() {
		for i, a := range v.Args {
			if c := constants[a]; c != nil {
				v.Args[i] = c
			}
		}
	}
	k.tidy(f)
	return true
}

func (k *kernel) refuseListed(room, asked int) {
	var at *ir.Loc
	for v := range k.Entry.Values() {
		if at = v.Loc; at.Visible() != nil {
			break
		}
	}
	for at != nil && at.Caller != nil {
		at = at.Caller
	}
	k.refuse(at, fmt.Sprintf("%s is large enough to leave room for %d specialized copies, and specialize= asks for %d", k.Kernel.Name, room, asked),
		"list fewer values, or split the kernel")
}

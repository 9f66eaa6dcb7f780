package opt

import "github.com/weft-gpu/weft/internal/compiler/ir"

// findIn returns, for each function that has or reaches a value for which
// match holds, one such value.
func findIn(funcs []*ir.Func, match func(*ir.Value) bool) map[*ir.Func]*ir.Value {
	found := map[*ir.Func]*ir.Value{}
	for changed := true; changed; {
		changed = false
		for _, f := range funcs {
			for v := range f.Values() {
				if found[f] != nil {
					break
				}
				if w := matchOrCall(v, match, found); w != nil {
					found[f], changed = w, true
				}
			}
		}
	}
	return found
}

// matchOrCall returns v if it matches, or what findIn found in its callee, or nil.
func matchOrCall(v *ir.Value, match func(*ir.Value) bool, found map[*ir.Func]*ir.Value) *ir.Value {
	if match(v) {
		return v
	}
	if v.Op == ir.Call {
		return found[v.Callee()]
	}
	return nil
}

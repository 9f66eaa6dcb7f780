package opt

import (
	"maps"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// A loop with a constant count is unrolled if the result weighs little enough.
// That merges its checks, and frees the arrays that it indexes to be registers,
// for which more iterations are worth it.
const (
	maxTrips, maxArrayTrips = 16, 128
	maxUnrolled             = 4000
	// unrollGrowth bounds what unrolling may add to a function, beyond doubling it.
	unrollGrowth = 12000
)

// unroll works from the innermost loops outward.
func unroll(k *kernel, f *ir.Func) {
	budget := unrollGrowth + f.Size()
	for {
		loops := normalLoops(f)
		var chosen []*ir.Loop
		var trips []int
		for _, l := range loops.All {
			w := weight(l)
			if w < 0 || !l.Innermost && !settlesInnerCounts(loops, l) {
				continue
			}
			most := maxTrips
			if !l.Innermost {
				w *= maxTrips / 2 // for the inner loops' own copies
			} else if indexesLocal(l) {
				most = maxArrayTrips
			}
			if n, _ := tripCount(loops, l, min(most, min(maxUnrolled, budget)/max(w, 1)), nil); n > 0 {
				chosen, trips = append(chosen, l), append(trips, n)
				budget -= n * w
			}
		}
		if len(chosen) == 0 {
			simplify(f)
			return
		}
		demoteLoops(f, chosen)
		for i, l := range chosen {
			for range trips[i] {
				continueAt(l, enterCopy(preheader(l), l.Header, l.Blocks), l.Header)
			}
		}
		promote(f)
		k.tidy(f)
	}
}

// settlesInnerCounts reports whether each loop within a normal one is innermost, and has no constant count
// but would in a copy of the first iteration. A sorting network is like that, and so is a small matrix's triangle.
func settlesInnerCounts(loops *ir.Loops, outer *ir.Loop) bool {
	first := map[*ir.Value]int64{}
	for _, phi := range outer.Header.Phis() {
		if start := phi.Args[outer.Header.PredIndex(preheader(outer))]; start.IsConst() {
			first[phi] = start.Int
		}
	}
	for _, b := range outer.Blocks {
		if l := loops.Of(b); l != outer && l.Header == b {
			now, _ := tripCount(loops, l, maxArrayTrips, nil)
			if then, _ := tripCount(loops, l, maxTrips, first); !l.Innermost || now > 0 || then == 0 {
				return false
			}
		}
	}
	return true
}

func indexesLocal(l *ir.Loop) bool {
	for v := range ir.ValuesOf(l.Blocks) {
		if v.Op == ir.Offset && v.Root().Op == ir.Alloc && l.Contains(v.Args[1].Block) {
			return true
		}
	}
	return false
}

// tripCount returns how often a normal loop's header runs at most, if constants and
// the fixed values settle that and the body runs no more than most times. Otherwise it is zero.
// It also returns the block whose test then ends the loop.
func tripCount(loops *ir.Loops, l *ir.Loop, most int, fixed map[*ir.Value]int64) (int, *ir.Block) {
	latch := l.Latches[0]
	exits := slices.DeleteFunc(slices.Clone(l.Blocks), func(b *ir.Block) bool {
		return len(b.Succs) != 2 || l.Contains(b.Succs[0]) && l.Contains(b.Succs[1]) || !loops.Dominates(b, latch)
	})
	known, next := map[*ir.Value]int64{}, map[*ir.Value]int64{}
	given := func(v *ir.Value) (int64, bool) {
		bits, ok := known[v]
		if !ok {
			bits, ok = fixed[v]
		}
		return bits, ok
	}
	const depth = 6
	from := preheader(l)
	for n := 1; n <= most+1 && most > 0; n++ {
		clear(next)
		for _, phi := range l.Header.Phis() {
			if bits, ok := evaluate(phi.Args[l.Header.PredIndex(from)], given, depth); ok {
				next[phi] = bits
			}
		}
		// The same values would lead to the same again.
		if n > 1 && maps.Equal(known, next) {
			break
		}
		known, next, from = next, known, latch
		for _, b := range exits {
			if bits, ok := evaluate(b.Last().Args[0], given, depth); ok && !l.Contains(b.Succs[1-bits]) {
				return n, b
			}
		}
	}
	return 0, nil
}

// A light loop whose constant count is too high to unroll gets this many copies
// of its body, and one test for them all.
const (
	partialCopies   = 8
	maxPartial      = 600
	maxPartialTrips = 4096
)

func unrollPartly(_ *kernel, f *ir.Func) {
	loops := normalLoops(f)
	type choice struct {
		trips int
		test  *ir.Block
	}
	var chosen []*ir.Loop
	var choices []choice
	for _, l := range loops.All {
		if w := weight(l); l.Innermost && !l.Header.Cold && w >= 0 && w*partialCopies <= maxPartial && len(chosen)*maxPartial < unrollGrowth {
			if n, test := tripCount(loops, l, maxPartialTrips, nil); n > 2*partialCopies {
				chosen, choices = append(chosen, l), append(choices, choice{n, test})
			}
		}
	}
	demoteLoops(f, chosen)
	for i, l := range chosen {
		copies := copyLoop(l, partialCopies)
		for j, c := range copies {
			continueAt(l, c, copies[(j+1)%len(copies)].Blocks[l.Header])
		}
		stay := slices.IndexFunc(choices[i].test.Succs, l.Contains)
		for j, c := range copies {
			if test := c.Blocks[choices[i].test]; j != (choices[i].trips-1)%partialCopies {
				test.JumpTo(test.Succs[stay])
			}
		}
	}
	promote(f)
	simplify(f)
}

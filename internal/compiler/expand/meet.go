package expand

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/support"
	"github.com/weft-gpu/weft/internal/compiler/uniformity"
)

// The messages are those of the CPU device.
var (
	otherBarrier = &ir.Message{Format: "gpu: only some threads reached this barrier: others wait at %s", Args: string(abi.ArgSite)}
	otherLanes   = &ir.Message{Format: "gpu: only some lanes reached this warp operation: lanes %#08x wait elsewhere", Args: string(abi.ArgUint32)}
	absentLanes  = &ir.Message{Format: "gpu: MultiplyAdd needs all 32 lanes"}
)

// meetings has the numbers by which threads tell whether they have come to the same thing.
type meetings struct {
	// barriers are numbered in the order of the source, and have sites from firstSite on.
	barriers  map[string]int
	firstSite int
	kinds     map[string]int
}

// barrierName is the same for all the copies that passes make of a barrier. As on the CPU device, a
// function that Go inlines has a barrier for each of its calls.
func barrierName(v *ir.Value, p *ir.Program) string {
	var name strings.Builder
	for at := v.Loc.Under(v.Block.Func.Reached).Visible(); at != nil; at = at.Caller.Visible() {
		file, line := at.FileLine(p.Fset)
		if fmt.Fprintf(&name, "%s\x00%9d%9d", file, line, p.Fset.Position(at.Pos).Column); !at.Func.Small {
			break
		}
	}
	return name.String() + v.Extern().Func
}

func numberMeetings(p *ir.Program) meetings {
	m := meetings{barriers: map[string]int{}, firstSite: len(p.Kernel.Sites), kinds: map[string]int{}}
	if !p.Doubts.Block && !p.Doubts.Grid {
		return m
	}
	sites := map[string]abi.Site{}
	for _, f := range p.Funcs() {
		for v := range f.Values() {
			if !v.Has(intrinsic.BlockSync) {
				continue
			}
			site := abi.Site{Format: otherBarrier.Format, Args: otherBarrier.Args}
			if at := v.Loc.Under(f.Reached).Visible(); at != nil {
				site.File, site.Line = at.FileLine(p.Fset)
			}
			sites[barrierName(v, p)] = site
		}
	}
	for i, name := range slices.Sorted(maps.Keys(sites)) {
		m.barriers[name], p.Kernel.Sites = i, append(p.Kernel.Sites, sites[name])
	}
	return m
}

// meet adds the checks that the kernel's doubts call for, and reports whether it has put something in v's place.
func (w *rewriter) meet(v *ir.Value) bool {
	d, e := w.Doubts, v.Extern()
	if d.Subsets && w.uses(abi.Atomics) && e.Uses&abi.Atomics != 0 && v.Has(intrinsic.Reads) {
		w.call("PassBy")
	}
	if d.Warp && v.Synchronizes() {
		w.meetLanes(v)
	}
	switch {
	case v.Has(intrinsic.BlockSync):
		return w.meetBlock(v)
	case d.Tiles && v.NeedsAllLanes() && e.Instructions != nil:
		w.call("CheckWholeWarp", w.site(&ir.Message{Format: "gpu: " + e.Name + " needs all 32 lanes"}))
	case d.Tiles && v.NeedsAllLanes():
		w.call("CheckWholeWarp", w.site(absentLanes))
	case d.Warp && byBallot[e.Func] != "":
		w.results[v] = w.call(byBallot[e.Func], v.Args...)
		return true
	}
	return false
}

var (
	byBallot   = map[string]string{"VoteAny": "AnyByBallot", "VoteAll": "AllByBallot"}
	blockVotes = map[string]string{"SyncCount": "CountApart", "BarrierAny": "AnyApart", "SyncAll": "AllApart"}
)

func (w *rewriter) meetBlock(v *ir.Value) bool {
	if len(w.barriers) == 0 {
		return false
	}
	e, word := v.Extern(), func(n int) *ir.Value { return w.Const(ir.U32, int64(n)) }
	number, inDoubt := word(w.barriers[barrierName(v, w.source)]), w.Doubts.Block && !e.Agreed
	compares := inDoubt && len(w.barriers) > 1
	if compares {
		w.call("MeetBlock", number, word(len(w.barriers)-1), word(w.firstSite))
	}
	switch {
	case e.Uses&abi.GridSync != 0:
		w.call("MeetGrid", number, word(w.firstSite))
	case inDoubt && blockVotes[e.Func] != "":
		w.results[v] = w.call(blockVotes[e.Func], v.Args...)
	default:
		return compares && e.Func == intrinsic.Barrier
	}
	return true
}

func (w *rewriter) meetLanes(v *ir.Value) {
	lanes, kind := w.Const(ir.U32, 1<<32-1), support.AtBarrier
	if v.Has(intrinsic.WarpSync) {
		kind = w.kindOf(v)
	}
	var apart *ir.Value
	if v.Has(intrinsic.WarpSync) && !uniformity.OfWholeWarp(v) {
		lanes, apart = v.Args[0], w.call("IsSubsetApart", v.Args[0])[0]
	} else {
		// Lanes that are together stay so up to the next branch.
		if w.apart == nil || w.apart.Block != w.Block {
			w.apart = w.call("IsWarpApart")[0]
		}
		apart = w.apart
	}
	w.call("MeetLanes", apart, w.Const(ir.U32, int64(kind)), lanes, w.site(otherLanes))
}

// kindOf gives one number to the warp operations that the hardware lets meet. For tiles that takes one instruction.
func (w *rewriter) kindOf(v *ir.Value) int {
	name := fmt.Sprintf("%s %v", v.Extern().Func, v.Extern().TypeArgs)
	switch e := v.Extern(); {
	case v.Has(intrinsic.Tile):
		name = fmt.Sprint(len(w.kinds))
	case byBallot[e.Func] != "" || e.Func == intrinsic.Ballot:
		name = intrinsic.Ballot
	case e.EachScalar:
		name = fmt.Sprint(e.Func, v.Args[1].Type.Size() > 4)
	}
	w.kinds[name] = cmp.Or(w.kinds[name], support.FirstWarpKind+len(w.kinds))
	return w.kinds[name]
}

package opt

import (
	"fmt"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// What every GPU gives a kernel, in bytes.
const (
	maxSharedBytes   = 48 << 10
	maxConstantBytes = 64 << 10
	maxTableBytes    = 16 << 20
)

// describe records what the finished kernel needs from a device and a launch.
func describe(k *kernel) {
	d := &k.Kernel
	totals := map[ir.Space]int64{}
	seen := map[*ir.Symbol]bool{}
	if k.Peers {
		d.Uses, totals[ir.Shared] = d.Uses|abi.Barriers|abi.ClusterSync, ir.PeerBytes
	}
	for _, f := range k.Funcs() {
		if f.Recursive {
			d.Uses |= abi.Recursive | abi.Heap
		}
		for v := range f.Values() {
			switch v.Op {
			case ir.External:
				// Atomics is for loops that wait, which were found before.
				d.Uses |= v.Extern().Uses &^ abi.Atomics
				d.MinArch = max(d.MinArch, v.Extern().MinArch)
			case ir.Arena:
				d.Uses |= abi.Heap
			case ir.Print:
				d.Uses |= abi.Print
			}
			for _, a := range v.Args {
				if a.Op == ir.Address {
					k.addSymbol(a.Symbol(), v, seen, totals)
				}
				if a.Op == ir.Special && ir.Register(a.Int) == ir.DynamicSharedBytes {
					d.Uses |= abi.DynamicShared
				}
			}
		}
	}
	d.SharedBytes = int(totals[ir.Shared])
	for i := range d.Tiles.Maps { // A thread may wait for the heap's memory, which another block has.
		d.Tiles.Maps[i].ForPair = d.Tiles.Maps[i].ForPair && d.Uses&abi.Heap == 0
	}
}

func (k *kernel) addSymbol(s *ir.Symbol, user *ir.Value, seen map[*ir.Symbol]bool, totals map[ir.Space]int64) {
	if seen[s] {
		return
	}
	seen[s] = true
	before := totals[s.Space]
	totals[s.Space] += s.Room()
	limit := func(most int64, what, hint string) {
		if before <= most && totals[s.Space] > most {
			k.refuse(place(user), fmt.Sprintf("with this the kernel has %d bytes of %s, and the limit is %d", totals[s.Space], what, most), hint)
		}
	}
	switch s.Space {
	case ir.Shared:
		limit(maxSharedBytes, "static shared memory", "use gpu.DynamicShared, which can be larger")
	case ir.ConstantVar:
		limit(maxConstantBytes, "constant memory", "use a gpu.Global or a slice")
	case ir.ReadOnly:
		limit(maxTableBytes, "package-level tables", "pass large tables as slices")
	case ir.DynamicShared:
		k.Kernel.Uses |= abi.DynamicShared
	}
	for _, p := range s.Pointers {
		k.TablesLeadOut = k.TablesLeadOut || p.To.Space != ir.ReadOnly
		k.addSymbol(p.To, user, seen, totals)
	}
}

package intrinsic

import (
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
)

const (
	gpuPackage    = "github.com/weft-gpu/weft/gpu"
	math32Package = gpuPackage + "/math32"
)

var table = func() map[string]*Intrinsic {
	all := map[string]*Intrinsic{}
	for path, rows := range map[string]rows{
		gpuPackage:    gpuRows,
		math32Package: math32Rows,
		"math":        mathRows,
		"math/bits":   bitsRows,
		"sync/atomic": syncAtomicRows(),
	} {
		for name, row := range rows {
			row.Piece = row.Func
			if receiver, method, ok := strings.Cut(name, "."); ok {
				all["("+path+"."+receiver+")."+method] = &row
			} else {
				all[path+"."+name] = &row
			}
		}
	}
	return all
}()

// rows are one package's entries, keyed by "Function" or "Type.Method". Each C++
// function is a piece of the prelude, under its own name.
type rows map[string]Intrinsic

func pure(fn string) Intrinsic { return Intrinsic{Func: fn} }

func ranged(fn string, lo, hi int64) Intrinsic { return Intrinsic{Func: fn, Min: lo, Max: hi} }

func ordered(fn string) Intrinsic { return Intrinsic{Func: fn, Effects: Ordered} }

func atomic(fn string, access Effects) Intrinsic {
	return Intrinsic{Func: fn, Effects: access | Ordered | Observes | Varying, Uses: abi.Atomics}
}

func warp(fn string) Intrinsic {
	return Intrinsic{Func: fn, Effects: WarpSync | Observes | Varying, Uses: abi.Barriers}
}

func shuffle(fn string) Intrinsic {
	in := warp(fn)
	in.EachScalar = true
	return in
}

func blockVote(fn string, hi int64) Intrinsic {
	return Intrinsic{Func: fn, Effects: BlockSync | Observes | Uniform, Uses: abi.Barriers, Max: hi}
}

func tile(fn string, access Effects, minArch int) Intrinsic {
	return Intrinsic{Func: fn, Effects: access | WarpSync | Varying, Uses: abi.Barriers, MinArch: minArch}
}

var gpuRows = rows{
	"Thread.Sync":        {Func: "wi_sync", Effects: BlockSync, Uses: abi.Barriers},
	"Thread.SyncCount":   blockVote("wi_sync_count", 1024),
	"Thread.SyncAny":     blockVote("wi_sync_any", 0),
	"Thread.SyncAll":     blockVote("wi_sync_all", 0),
	"Thread.SyncCluster": {Func: "wi_sync_cluster", Effects: BlockSync, Uses: abi.Barriers | abi.ClusterSync},
	"Thread.SyncGrid":    {Func: "wi_sync_grid", Effects: BlockSync, Uses: abi.Barriers | abi.GridSync, Launch: true},
	"Thread.ClusterSize": pure("wi_cluster_size"),

	"Warp.Sync":   {Func: "wi_warp_sync", Effects: WarpSync, Uses: abi.Barriers},
	"Warp.Ballot": warp(Ballot),
	"Warp.Any":    warp("wi_any"),
	"Warp.All":    warp("wi_all"),
	"Match":       warp("wi_match"),
	"Shuffle":     shuffle("wi_shuffle"),
	"ShuffleUp":   shuffle("wi_shuffle_up"),
	"ShuffleDown": shuffle("wi_shuffle_down"),
	"ShuffleXor":  shuffle("wi_shuffle_xor"),
	"WarpSum":     warp("wi_warp_sum"),
	"WarpMin":     warp("wi_warp_min"),
	"WarpMax":     warp("wi_warp_max"),
	"WarpAnd":     warp("wi_warp_and"),
	"WarpOr":      warp("wi_warp_or"),
	"WarpXor":     warp("wi_warp_xor"),

	"AtomicAdd":            atomic("wi_atomic_add", Reads|Writes),
	"AtomicMin":            atomic("wi_atomic_min", Reads|Writes),
	"AtomicMax":            atomic("wi_atomic_max", Reads|Writes),
	"AtomicAnd":            atomic("wi_atomic_and", Reads|Writes),
	"AtomicOr":             atomic("wi_atomic_or", Reads|Writes),
	"AtomicXor":            atomic("wi_atomic_xor", Reads|Writes),
	"AtomicSwap":           atomic("wi_atomic_swap", Reads|Writes),
	"AtomicCompareAndSwap": atomic("wi_atomic_cas", Reads|Writes),
	"AtomicLoad":           atomic("wi_atomic_load", Reads),
	"AtomicStore":          atomic("wi_atomic_store", Writes),
	"Fence":                ordered("wi_fence"),
	"FenceBlock":           ordered("wi_fence_block"),
	"FenceSystem":          ordered("wi_fence_system"),

	"Thread.Clock": {Func: "wi_clock", Effects: Ordered | Varying},
	"Thread.Now":   {Func: "wi_now", Effects: Ordered | Varying},
	"Thread.Pause": ordered("wi_pause"),

	"aligned":             pure(Aligned),
	"loadVector":          {Func: "wi_load_vector", Effects: Reads},
	"storeVector":         {Func: "wi_store_vector", Effects: Writes},
	"copyAsync":           {Func: "wi_copy_async", Effects: Reads | WritesFirst | Ordered},
	"Thread.CommitCopies": ordered("wi_commit_copies"),
	"Thread.WaitCopies":   ordered("wi_wait_copies"),

	"fetchTexture":  {Func: "wi_fetch_texture", Effects: Reads},
	"sampleTexture": {Func: "wi_sample_texture", Effects: Reads},
	"loadSurface":   {Func: "wi_load_surface", Effects: Reads},
	"storeSurface":  {Func: "wi_store_surface", Effects: Writes},

	"ToFloat16":       pure("wi_to_f16"),
	"Float16.Float32": pure("wi_f16_widen"),
	"Float16.Add":     pure("wi_f16_add"),
	"Float16.Mul":     pure("wi_f16_mul"),
	"Float16.Div":     pure("wi_f16_div"),
	"Float16.FMA":     pure("wi_f16_fma"),
	"ToBFloat16":      pure("wi_to_bf16"),
	"BFloat16.Add":    pure("wi_bf16_add"),
	"BFloat16.Mul":    pure("wi_bf16_mul"),
	"BFloat16.Div":    pure("wi_bf16_div"),
	"BFloat16.FMA":    pure("wi_bf16_fma"),

	"loadFragment":         tile("wi_load_fragment", Reads, 75),
	"Float16.multiplyAdd":  tile("wi_f16_multiply", 0, 75),
	"BFloat16.multiplyAdd": tile("wi_bf16_multiply", 0, 80),
}

// syncAtomicRows leaves out the functions on pointers, since no pointer can
// leave its thread. The package's types call these functions.
func syncAtomicRows() rows {
	all := rows{}
	for _, typ := range []string{"Int32", "Int64", "Uint32", "Uint64", "Uintptr"} {
		all["Add"+typ] = atomic("wi_seq_add", Reads|Writes)
		all["And"+typ] = atomic("wi_seq_and", Reads|Writes)
		all["Or"+typ] = atomic("wi_seq_or", Reads|Writes)
		all["Swap"+typ] = atomic("wi_seq_swap", Reads|Writes)
		all["CompareAndSwap"+typ] = atomic("wi_seq_cas", Reads|Writes)
		all["Store"+typ] = atomic("wi_seq_store", Writes)
	}
	all["LoadInt32"] = atomic("wi_seq_load_i32", Reads)
	all["LoadInt64"] = atomic("wi_seq_load_i64", Reads)
	all["LoadUint32"] = atomic("wi_seq_load_u32", Reads)
	all["LoadUint64"] = atomic("wi_seq_load_u64", Reads)
	all["LoadUintptr"] = atomic("wi_seq_load_u64", Reads)
	return all
}

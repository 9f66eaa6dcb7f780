package intrinsic

import (
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
)

const (
	gpuPackage    = "github.com/weft-gpu/weft/gpu"
	math32Package = gpuPackage + "/math32"
)

// RawPath is the package whose accesses Weft's own host code has checked.
const RawPath = "github.com/weft-gpu/weft/internal/raw"

var table = func() map[string]*Intrinsic {
	all := map[string]*Intrinsic{}
	for path, rows := range map[string]rows{
		gpuPackage:    gpuRows,
		math32Package: math32Rows,
		TilePath:      tileRows,
		"math":        mathRows,
		"math/bits":   bitsRows,
		"sync/atomic": syncAtomicRows(),
		SupportPath:   primitiveRows(),
		RawPath:       {"loadVector": gpuRows["loadVector"], "storeVector": gpuRows["storeVector"]},
	} {
		for name, row := range rows {
			row.Cheap = slices.Contains(cheap, row.Func)
			if receiver, method, ok := strings.Cut(name, "."); ok {
				all["("+path+"."+receiver+")."+method] = &row
			} else {
				all[path+"."+name] = &row
			}
		}
	}
	return all
}()

var cheap = []string{
	"FMA32", "FMA64", "Abs32", "Abs64", "Copysign32", "Copysign64", "MinNumber32", "MaxNumber32", "SameBits", "EitherBits", "BothBits",
	"RotateLeft32", "ReverseBytes32", "Reverse32", "OnesCount32", "LeadingZeros32", "Len32", "WidenHalf", "AddHalf", "MulHalf", "FMAHalf", Aligned,
	"AddHalves", "MulHalves", "FMAHalves", "AddBrains", "MulBrains", "FusedBrains", "ToHalves", "ToBrains", "WidenE4M3", "WidenE5M2", "WidenE2M1",
	"DotSigned", "DotMixed", "DotUnsigned", "Permute", "Logic", "InCluster", "Peer",
}

// rows are one package's entries, keyed by "Function" or "Type.Method".
type rows map[string]Intrinsic

func pure(fn string) Intrinsic { return Intrinsic{Func: fn} }

func ranged(fn string, lo, hi int64) Intrinsic { return Intrinsic{Func: fn, Min: lo, Max: hi} }

func ordered(fn string) Intrinsic { return Intrinsic{Func: fn, Effects: Ordered} }

func fence(fn string) Intrinsic { return Intrinsic{Func: fn, Effects: Ordered | Fences} }

func atomic(fn string, access Effects) Intrinsic {
	return Intrinsic{Func: fn, Effects: access | Ordered | Observes | Varying, Uses: abi.Atomics}
}

func warp(fn string) Intrinsic {
	return Intrinsic{Func: fn, Effects: WarpSync | Observes | Varying, Uses: abi.Barriers}
}

// summary is for a vote or a reduction.
func summary(fn string) Intrinsic {
	in := warp(fn)
	in.Effects |= WarpUniform
	return in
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
	return Intrinsic{Func: fn, Effects: access | WarpSync | Varying | Tile, Uses: abi.Barriers, MinArch: minArch}
}

// ClusterQuestions has the Funcs whose results depend on a launch's clusters.
var ClusterQuestions = []string{"ClusterSize", "ClusterRank", "InCluster", "Peer"}

// BlockBarrier is the entry for Thread.Sync.
var BlockBarrier = Intrinsic{Func: Barrier, Effects: BlockSync, Uses: abi.Barriers}

var gpuRows = rows{
	"Thread.Sync":        BlockBarrier,
	"Thread.SyncCount":   blockVote("SyncCount", 1024),
	"Thread.SyncAny":     blockVote("BarrierAny", 0),
	"Thread.SyncAll":     blockVote("SyncAll", 0),
	"Thread.SyncCluster": {Func: "SyncCluster", Effects: BlockSync, Uses: abi.Barriers | abi.ClusterSync},
	"Thread.SyncGrid":    {Func: "SyncGrid", Effects: BlockSync, Uses: abi.Barriers | abi.GridSync, Exits: true},
	"Thread.ClusterSize": pure("ClusterSize"),
	"Thread.ClusterRank": {Func: "ClusterRank", Effects: Uniform, Max: 15},
	"inCluster":          pure("InCluster"),
	"peer":               {Func: "Peer", Effects: Varying},

	"Warp.Sync":   {Func: "WarpBarrier", Effects: WarpSync, Uses: abi.Barriers},
	"Warp.Ballot": summary(Ballot),
	"Warp.Any":    summary("VoteAny"),
	"Warp.All":    summary("VoteAll"),
	"Match":       warp("Match"),
	"Shuffle":     shuffle(Shuffle),
	"ShuffleUp":   shuffle("Scalar.ShuffleUp"),
	"ShuffleDown": shuffle("Scalar.ShuffleDown"),
	"ShuffleXor":  shuffle("Scalar.ShuffleXor"),
	"WarpSum":     summary("Number.WarpSum"),
	"WarpMin":     summary("Number.WarpMin"),
	"WarpMax":     summary("Number.WarpMax"),
	"WarpAnd":     summary("Integer.WarpAnd"),
	"WarpOr":      summary("Integer.WarpOr"),
	"WarpXor":     summary("Integer.WarpXor"),

	"AtomicAdd":            atomic("Number.AtomicAdd", Reads|Writes),
	"AtomicMin":            atomic("Number.AtomicMin", Reads|Writes),
	"AtomicMax":            atomic("Number.AtomicMax", Reads|Writes),
	"AtomicAnd":            atomic("Integer.AtomicAnd", Reads|Writes),
	"AtomicOr":             atomic("Integer.AtomicOr", Reads|Writes),
	"AtomicXor":            atomic("Integer.AtomicXor", Reads|Writes),
	"AtomicSwap":           atomic("Number.AtomicSwap", Reads|Writes),
	"AtomicCompareAndSwap": atomic("Number.AtomicCompareAndSwap", Reads|Writes),
	"AtomicLoad":           atomic("VolatileLoad", Reads),
	"AtomicStore":          atomic("VolatileStore", Writes),
	"Fence":                fence("Fence"),
	"FenceBlock":           fence("FenceBlock"),
	"FenceSystem":          fence("FenceSystem"),

	"Thread.Clock": {Func: "Clock", Effects: Ordered | Varying},
	"Thread.Now":   {Func: "Now", Effects: Ordered | Varying},
	"Thread.Pause": ordered("Pause"),

	"isMultiple":          pure(Aligned),
	"copyShortAsync":      {Func: "CopyShortAsync", Effects: Reads | WritesFirst | Ordered},
	"loadVector":          {Func: LoadVector, Effects: Reads},
	"storeVector":         {Func: StoreVector, Effects: Writes},
	"copyAsync":           {Func: "CopyAsync", Effects: Reads | WritesFirst | Ordered},
	"Prefetch":            {Func: "Prefetch", Effects: Reads | Ordered},
	"Thread.CommitCopies": ordered("CommitCopies"),
	"Thread.WaitCopies":   fence("WaitCopies"),

	"fetchTexture":  {Func: "FetchTexture", Effects: Reads},
	"sampleTexture": {Func: "SampleTexture", Effects: Reads},
	"loadSurface":   {Func: "LoadSurface", Effects: Reads},
	"storeSurface":  {Func: "StoreSurface", Effects: Writes},

	"ToFloat16":       pure("Number.ToHalf"),
	"Float16.Float32": pure("WidenHalf"),
	"Float16.Add":     pure("AddHalf"),
	"Float16.Mul":     pure("MulHalf"),
	"Float16.Div":     pure("DivideHalf"),
	"Float16.FMA":     pure("FMAHalf"),
	"ToBFloat16":      pure("Number.ToBrain"),
	"BFloat16.Add":    pure("AddBrain"),
	"BFloat16.Mul":    pure("MulBrain"),
	"BFloat16.Div":    pure("DivideBrain"),
	"BFloat16.FMA":    pure("FusedBrain"),

	"toHalves":           pure("ToHalves"),
	"addHalves":          pure("AddHalves"),
	"mulHalves":          pure("MulHalves"),
	"fuseHalves":         pure("FMAHalves"),
	"toBrains":           pure("ToBrains"),
	"addBrains":          pure("AddBrains"),
	"mulBrains":          pure("MulBrains"),
	"fuseBrains":         pure("FusedBrains"),
	"atomicAddHalf":      atomic("AtomicAddHalf", Reads|Writes),
	"atomicAddPair":      atomic("AtomicAddPair", Reads|Writes),
	"ToFloat8E4M3":       pure("ToE4M3"),
	"ToFloat8E5M2":       pure("ToE5M2"),
	"Float8E4M3.Float32": pure("WidenE4M3"),
	"Float8E5M2.Float32": pure("WidenE5M2"),
	"fromNibble":         pure("WidenE2M1"),
	"dotSigned":          pure("DotSigned"),
	"dotMixed":           pure("DotMixed"),
	"dotUnsigned":        pure("DotUnsigned"),
	"PermuteBytes":       pure("Permute"),

	"loadFragment":         tile("LoadFragment", Reads, 75),
	"Float16.multiplyAdd":  tile("MultiplyHalves", 0, 75),
	"BFloat16.multiplyAdd": tile("MultiplyBrains", 0, 80),
}

// syncAtomicRows leaves out the functions on pointers, since no pointer can
// leave its thread. The package's types call these functions.
func syncAtomicRows() rows {
	all := rows{}
	for _, typ := range []string{"Int32", "Int64", "Uint32", "Uint64", "Uintptr"} {
		all["Add"+typ] = atomic("Integer.OrderedAdd", Reads|Writes|Fences)
		all["And"+typ] = atomic("Integer.OrderedAnd", Reads|Writes|Fences)
		all["Or"+typ] = atomic("Integer.OrderedOr", Reads|Writes|Fences)
		all["Swap"+typ] = atomic("Integer.OrderedSwap", Reads|Writes|Fences)
		all["CompareAndSwap"+typ] = atomic("Integer.OrderedCompareAndSwap", Reads|Writes|Fences)
		all["Load"+typ] = atomic("Integer.OrderedLoad", Reads|Fences)
		all["Store"+typ] = atomic("Integer.OrderedStore", Writes|Fences)
	}
	return all
}

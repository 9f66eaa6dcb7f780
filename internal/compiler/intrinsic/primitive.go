package intrinsic

// The primitives that packages lower and expand resolve themselves.
const (
	AtLeast      = "AtLeast"
	FastMath     = "FastMath"
	Uses         = "Uses"
	Collects     = "Collects"
	HasPeers     = "HasPeers"
	Attendance   = "Attendance"
	IsGenerating = "IsGenerating"
	Unlikely     = "Unlikely"
	Header       = "Header"
	State        = "State"
	Exit         = "Exit"
	IsGlobal     = "IsGlobal"
	IsShared     = "IsShared"
	IsLocal      = "IsLocal"
	Copy16       = "Copy16"
)

// Instructions is the primitive that stands for a user's PTX, which may do anything with what it is given.
// HasTarget is the test before it, which takes a compute capability and whether no other will do.
const Instructions, HasTarget = "Instructions", "HasTarget"

// primitiveRows has the functions of package support that are instructions. Those that only
// move bits or read a register are lowered to the IR's own operations, and have no row.
func primitiveRows() rows {
	all := rows{Exit: {Func: Exit, Effects: Ordered, Exits: true}}
	all["raise"] = Intrinsic{Func: "Raise", Effects: Reads | Ordered, Exits: true}
	add := func(effects Effects, names ...string) {
		for _, name := range names {
			all[name] = Intrinsic{Func: name, Effects: effects}
		}
	}
	add(0, AtLeast, FastMath, Uses, Collects, IsGenerating, "TakesAnyOrder", Unlikely, Header, State, IsGlobal, IsShared, IsLocal)
	add(0, "FMA32", "FMA64", "Abs32", "Abs64", "Copysign32", "Copysign64", "Floor32", "Floor64", "Ceil32", "Ceil64",
		"Trunc32", "Trunc64", "RoundToEven32", "RoundToEven64", "Sqrt32", "Sqrt64",
		"MinNumber32", "MaxNumber32", "MinNaN32", "MaxNaN32", "Saturate32",
		"ApproxExp2", "ApproxLog2", "ApproxSin", "ApproxCos", "ApproxSqrt", "ApproxReciprocal", "ApproxRsqrt", "ApproxTanh",
		"ApproxReciprocal64", "ApproxRsqrt64",
		"Quotient32", "RoundDown32", "RoundUp32", "FMADown32", "FMAUp32",
		"NarrowToHalf", "WidenHalf", "AddHalf", "MulHalf", "FMAHalf", "NarrowToBrain", "FMABrain",
		"Mul64", "LeadingZeros32", "LeadingZeros64", "OnesCount32", "OnesCount64", "Reverse32", "Reverse64", "Permute", "FunnelLeft",
		"SameBits", "EitherBits", "BothBits", "ClusterBlocks")
	add(Reads|Writes|Ordered|Fences|Observes|Varying, Instructions)
	add(0, "AddHalves", "MulHalves", "FMAHalves", "NarrowToHalves", "NarrowToBrains", "FMABrains", "NarrowToE4M3s", "NarrowToE5M2s", "E4M3sToHalves",
		"DotSigned", "DotMixed", "DotUnsigned", "Logic")
	add(Reads|Writes|Ordered|Observes|Varying, "AtomAddHalf", "AtomAddBrain")
	add(Reads|WritesFirst|Ordered, "StartShortCopy")
	add(0, HasTarget, HasPeers, Attendance, "IsClusterShared")
	add(Varying, "BlockRank", "MapShared")
	add(Ordered, "FenceCluster")
	add(Varying, "LaneID")
	add(Ordered|Varying, "Clock", "Now", "ActiveMask")
	add(Ordered, "Sleep", "Fence", "FenceBlock", "FenceSystem", "FenceAcquire", "CommitGroup", WaitGroups)
	add(Reads|Writes|Ordered|Observes|Varying, "AtomAdd", "AtomMin", "AtomMax", "AtomAnd", "AtomOr", "AtomXor", "AtomSwap", "AtomCompareSwap")
	add(Reads|Ordered|Observes|Varying, "VolatileLoad")
	add(Reads|Ordered, "CachedLoad", "LoadAny")
	add(Writes|Ordered, "VolatileStore")
	add(Reads|WritesFirst|Ordered, Copy16, "StartCopy16")
	add(Reads|Ordered, "PrefetchGlobal")
	add(Reads, "FetchTexture", "Tex", "SurfaceLoad")
	add(Writes, "SurfaceStore")
	add(BlockSync|Observes, "Barrier", "BarrierCount", "BarrierAny", "ClusterBarrier")
	add(WarpSync|Observes|Varying, "WarpBarrier", Ballot, "VoteAny", "VoteAll", "Match", "ShuffleIndex", "ShuffleUp", "ShuffleDown", "ShuffleXor",
		"ReduceAdd", "ReduceMin", "ReduceMax", "ReduceAnd", "ReduceOr", "ReduceXor", "MultiplyHalf", "MultiplyBrain", "MultiplyHalf8")
	add(Reads|WarpSync|Varying, "LoadMatrices", "LoadMatricesTransposed")
	addTilePrimitives(all)
	return all
}

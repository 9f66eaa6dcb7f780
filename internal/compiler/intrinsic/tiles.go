package intrinsic

import "github.com/weft-gpu/weft/internal/abi"

// TilePath is the import path of the package of tiles for a block. Its file primitive.go says what these do.
const TilePath = gpuPackage + "/tile"

// The Funcs that the pass for tiles removes.
const (
	TileOnHopper     = "tile.onHopper"
	TileFastMath     = "tile.isFastMath"
	TileNeed         = "tile.need"
	TileNeedConstant = "tile.needConstant"
	TileAgree        = "tile.agree"
	TileWarpsAcross  = "tile.warpsAcross"
	TileWholeRows    = "tile.needWholeRows"
	TileRolled       = "tile.rolled"
	TileSeldom       = "tile.seldom"
	TileChangeStage  = "tile.changeStage"
	TilePairing      = "tile.pairing"
	TileStaysPaired  = "tile.staysPaired"
	TileAlike        = "tile.alike"
	TileIsShared     = "tile.isShared"
	TilePack         = "tile.pack"
	TileUnpack       = "tile.unpack"
	TileReserve      = "tile.reserve"
	TileCommit       = "tile.commitCopies"
	TileAwaitCopies  = "tile.awaitCopies"
	TileWarpIndex    = "tile.warpIndex"
	TileProduct      = "tile.startProduct"
	TileAwaitFactor  = "tile.awaitFactor"
	TileRetire       = "tile.retire"
	TileRetireAll    = "tile.retireAll"
	TileLoadMap      = "tile.loadMap"
	TileStoreMap     = "tile.storeMap"
)

// The primitives and functions of package support that it brings in.
const (
	// TileMemory is the address of the shared memory of tiles, which starts with so many Slots.
	TileMemory, Slots = "TileMemory", "Slots"
	// IsPaired reports whether the launcher has made pairs of blocks.
	IsPaired = "IsPaired"
	// StartProduct takes a [ProductForm], the left and right operands, and the sum, row by row.
	StartProduct = "StartProduct"
	// AwaitProducts waits for all but so many, or for none if that is negative. It returns its other arguments.
	AwaitProducts      = "AwaitProducts"
	AwaitSlot          = "AwaitSlot"
	CloseSlots         = "CloseSlots"
	LoadSharedMatrices = "LoadSharedMatrices"
	LoadShared         = "LoadShared"
	StartCopyPart      = "StartCopyPart"
	WaitGroups         = "WaitGroups"
	Convene            = "Convene"
	Divide             = "Divide"
	Muster             = "Muster"
	PollAsBlock        = "PollAsBlock"
)

// ProductForm numbers the constants that a product starts with. After the first they are the fields of tile's groupForm.
type ProductForm int

const (
	ProductType ProductForm = iota // an index into FactorTypes
	ProductBands
	ProductCols
	ProductSteps
	ProductLeftTurned
	ProductRightTurned
	ProductLeftHigh
	ProductRightHigh
	ProductLeftSite
	ProductRightSite
	ProductConstants // how many there are
)

// FactorType is an element that tensor cores multiply.
type FactorType struct {
	// Name is the Go type's, and PTX the instructions'. Func is the function of package support for a warp's product.
	Name, PTX, Func string
	Bytes           int
}

// FactorTypes has them all.
var FactorTypes = []FactorType{
	{"Float16", "f16", "MultiplyHalf", 2}, {"BFloat16", "bf16", "MultiplyBrain", 2},
	{"Float8E4M3", "e4m3", "MultiplyE4M3", 1}, {"Float8E5M2", "e5m2", "MultiplyE5M2", 1},
	{"int8", "s8", "MultiplyInt8", 1}, {"uint8", "u8", "MultiplyUint8", 1}, {"float32", "tf32", "MultiplyTF32", 4},
}

const tileArch = 80

// Collective returns the entry for an operation that all the threads of a block make.
func Collective(fn string) Intrinsic {
	return Intrinsic{Func: fn, Effects: Reads | WarpSync | Tile | Varying, Uses: abi.Barriers, MinArch: tileArch, Collective: true}
}

func question(fn string) Intrinsic { return Intrinsic{Func: fn, Effects: Ordered | Uniform} }

func withEffects(fn string, e Effects) Intrinsic {
	return Intrinsic{Func: fn, Effects: e, MinArch: tileArch}
}

var tileRows = rows{
	"onHopper": pure(TileOnHopper), "isFastMath": pure(TileFastMath), "need": question(TileNeed), "needConstant": question(TileNeedConstant),
	"together": withEffects(TileAgree, WarpSync|Tile), "agree": withEffects(TileAgree, WarpSync|Tile),
	"warpsAcross": question(TileWarpsAcross), "needWholeRows": question(TileWholeRows), "rolled": pure(TileRolled),
	"pack": Collective(TilePack), "unpack": withEffects(TileUnpack, Writes|WarpSync|Tile),
	"reserve": question(TileReserve), "commitCopies": question(TileCommit), "awaitCopies": question(TileAwaitCopies), "warpIndex": question(TileWarpIndex),
	"seldom": pure(TileSeldom), "changeStage": question(TileChangeStage),
	"pairing": pure(TilePairing), "staysPaired": pure(TileStaysPaired), "alike": pure(TileAlike), "isShared": question(TileIsShared),
	"loadMap": question(TileLoadMap), "storeMap": question(TileStoreMap),
	"startProduct": Collective(TileProduct), "retire": question(TileRetire), "retireAll": question(TileRetireAll),

	"join":       {Func: "JoinHalves", Cheap: true},
	"keep":       pure("Keep"),
	"loadIf":     withEffects("LoadIf", Reads),
	"loadPair":   withEffects("LoadPair", Reads),
	"storeIf":    withEffects("StoreIf", Writes),
	"storePair":  withEffects("StoreIf", Writes),
	"storeWords": withEffects("StoreIf", Writes),
	"addIf":      atomic("Number.AddIf", Reads|Writes),

	"loadShared":      withEffects(LoadShared, Ordered|Varying),
	"storeShared":     withEffects("StoreShared", Ordered),
	"storeSharedPair": withEffects("StoreShared", Ordered),
	"startCopy":       withEffects(StartCopyPart, Reads|Ordered),
	"loadMatrices":    Collective(LoadSharedMatrices),
	"multiplyWarp":    Collective("MultiplyHalf"),

	"convene": Collective(Convene), "publish": ordered("FenceEngine"), "isElected": withEffects("Elect", Ordered|Varying),
	"isFilled":  withEffects("IsFilled", Ordered|Varying),
	"awaitSlot": Collective(AwaitSlot), "awaitFactor": Collective(TileAwaitFactor), "releaseSlot": withEffects("ReleaseSlot", Ordered|Varying), "expectInSlot": ordered("ExpectInSlot"),
	"meetPartner": withEffects("MeetPartner", Ordered|Varying), "loadBoxForPair": ordered("LoadBoxForPair"),
	"loadBox": ordered("LoadBox"), "storeBox": ordered("StoreBox"), "awaitStores": ordered("AwaitStores"), "awaitStoreReads": ordered("AwaitStoreReads"),
}

func addTilePrimitives(all rows) {
	for _, row := range []string{"join", "keep", "loadIf", "loadPair", "storeIf", "loadShared", "storeShared", "startCopy", "loadMatrices",
		"publish", "isElected", "loadBox", "loadBoxForPair", "storeBox", "awaitStores", "awaitStoreReads"} {
		all[tileRows[row].Func] = tileRows[row]
	}
	for _, name := range []string{StartProduct, AwaitProducts, Divide, "MultiplyTF32", "MultiplyInt8", "MultiplyUint8"} {
		all[name] = Collective(name)
	}
	for _, name := range []string{"InitBarrier", "ArriveIf", "TestPhase", "ExpectBytes", "HasPhaseEnded", "CountIf", "LoadSharedAgain", "FenceBarriers",
		"MeetCluster", "ArriveInBlock"} {
		all[name] = Intrinsic{Func: name, Effects: Ordered | Varying}
	}
	for _, name := range []string{TileMemory, Slots, IsPaired} {
		all[name] = pure(name)
	}
}

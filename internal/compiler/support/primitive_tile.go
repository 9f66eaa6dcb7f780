package support

// These are for package tile, and take addresses in shared memory as numbers.

// TileMemory returns the start of the tiles' memory, and Slots how many slots are there.
func TileMemory() uint32 { panic(deviceOnly) }
func Slots() uint32      { panic(deviceOnly) }

// Divide does nothing, but ptxas moves no instruction past it.
func Divide() { panic(deviceOnly) }

// Elect is true in one lane of the warp.
func Elect() bool { panic(deviceOnly) }

func StoreShared(address, word uint32) { panic(deviceOnly) }

// LoadSharedAgain is volatile.
func LoadSharedAgain(address uint32) uint32 { panic(deviceOnly) }

// CountIf returns a word, and atomically adds 1 to it, or clears it if it was last. Unless ok, it only returns 0.
func CountIf(ok bool, address, last uint32) uint32 { panic(deviceOnly) }

// A barrier in memory goes through phases. One ends when so many threads have arrived, and the bytes that they expect.
// FenceBarriers lets the copy engine see those that the thread has made.
func InitBarrier(barrier, arrivals uint32)      { panic(deviceOnly) }
func FenceBarriers()                            { panic(deviceOnly) }
func TestPhase(barrier, parity uint32) bool     { panic(deviceOnly) }
func ArriveIf(ok bool, barrier uint32)          { panic(deviceOnly) }
func ExpectBytes(barrier, bytes uint32)         { panic(deviceOnly) }
func HasPhaseEnded(barrier, parity uint32) bool { panic(deviceOnly) }

// IsPaired reports whether each two blocks are a cluster, for the sake of their tiles.
func IsPaired() bool { panic(deviceOnly) }

// MeetCluster is a barrier for the cluster's threads, which orders no accesses.
func MeetCluster() { panic(deviceOnly) }

// ArriveInBlock reaches the block of the cluster that has a rank.
func ArriveInBlock(rank, barrier uint32) { panic(deviceOnly) }

// These take constants.
func AwaitStoreReads(except int) { panic(deviceOnly) }
func AwaitProducts(except int)   { panic(deviceOnly) }

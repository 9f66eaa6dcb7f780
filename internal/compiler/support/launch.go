package support

// The types here mirror those of package abi.

// Launch is an abi.Header.
type Launch struct {
	status *status
	faults *faults
	id     uint64
	heap   *heap
	output *output
	stack  uint64
}

type status struct {
	failed, arrived uint64
	signal          *uint64
	looked, _       uint32
}

// Thread is what the runtime keeps for a thread of a kernel that uses the heap.
type Thread struct {
	// arenas are those that are open, innermost first.
	arenas *Arena
	seat   *seat
	allocs uint64
	// pages is what the arenas hold. Beyond limit, the thread collects before it takes more.
	pages, limit uint32
	// wanted are the pages that it has asked for, which count at its seat too.
	wanted uint32
	// barriers counts those that it has come to as one of the senior's, since it last took pages.
	barriers uint32
	senior   bool
}

// The members of abi.Uses that bear on the code here.
const (
	usesBarriers    = 1 << 0
	usesAtomics     = 1 << 1
	usesHeap        = 1 << 2
	usesGridSync    = 1 << 5
	usesClusterSync = 1 << 6
)

// The numbers of ir.Register.
const (
	threadX = iota
	threadY
	threadZ
	blockX
	blockY
	blockZ
	blockSizeX
	blockSizeY
	blockSizeZ
	gridSizeX
	gridSizeY
	gridSizeZ
)

// rank is the thread's number in its block.
func rank() uint32 {
	return uint32(Register(threadX)) + uint32(Register(blockSizeX))*(uint32(Register(threadY))+uint32(Register(blockSizeY))*uint32(Register(threadZ)))
}

func blockThreads() uint32 {
	return uint32(Register(blockSizeX)) * uint32(Register(blockSizeY)) * uint32(Register(blockSizeZ))
}

// ThreadIndex numbers the threads of the grid, of which there are ThreadCount.
func (Integer[T]) ThreadIndex() int {
	row := T(uint32(Register(blockY)) + uint32(Register(gridSizeY))*uint32(Register(blockZ)))
	return int((T(Register(blockX))+T(Register(gridSizeX))*row)*T(blockThreads()) + T(rank()))
}

func (Integer[T]) ThreadCount() int {
	return int(T(Register(gridSizeX)) * T(Register(gridSizeY)) * T(Register(gridSizeZ)) * T(blockThreads()))
}

// ClusterSize takes each block for a cluster on a GPU that has none.
func ClusterSize() (x, y, z int) {
	if !AtLeast(90) {
		return 1, 1, 1
	}
	nx, ny, nz := ClusterBlocks()
	return int(nx), int(ny), int(nz)
}

func Pause(nanoseconds int64) { Sleep(uint32(min(max(nanoseconds, 0), 1_000_000))) }

func endThread() {
	if Slots() > 0 {
		abandonSlots()
	}
	if Uses(usesHeap) {
		FreeAll()
	}
	exit()
}

// StartThread comes first in a kernel that has a Thread.
func StartThread() { *State() = Thread{limit: smallChunk} }

package support

// On Hopper, each stage of a stream of tiles has a slot at the start of shared memory.
const (
	MaxSlots  = 31
	SlotBytes = 32

	// The barrier whose phase ends when the stage has been filled.
	slotFilled = 0
	// The one at which each warp arrives when it has done with the stage, and their count over two
	// phases, by which one knows that it is the last.
	slotFreed, slotCount = 8, 16
	// The parity of the last phase of slotFilled that has been started.
	slotParity = 20
	// The barrier at which the other block of a pair arrives when it has started a phase of its own slot.
	slotPartner = 24

	// After the slots, a block of a pair counts its threads that have left. The other's last one arrives at pairAlone.
	pairLeft, pairAlone = MaxSlots * SlotBytes, MaxSlots*SlotBytes + 8
)

func slotAt(slot uint32) uint32 { return TileMemory() + slot*SlotBytes }

// OpenSlots comes before all else in the kernel.
func OpenSlots() {
	// An instruction makes one barrier, so the warps share them out.
	warps := uint32(Register(blockSizeX)) / 32
	for slot := ShuffleIndex(allLanes, uint32(Register(threadX))/32, 0); slot < Slots(); slot += warps {
		if Elect() {
			InitBarrier(slotAt(slot)+slotFilled, 1)
			InitBarrier(slotAt(slot)+slotFreed, warps)
			StoreShared(slotAt(slot)+slotCount, 0)
			StoreShared(slotAt(slot)+slotParity, 1)
			if IsPaired() {
				InitBarrier(slotAt(slot)+slotPartner, 1)
			}
		}
	}
	if IsPaired() && Register(threadX) == 0 {
		StoreShared(TileMemory()+pairLeft, 0)
		InitBarrier(TileMemory()+pairAlone, 1)
	}
	FenceBarriers()
	if Barrier(); IsPaired() {
		MeetCluster()
	}
}

// ExpectInSlot is for a whole warp. It starts a phase, and returns the barrier that the copies are to tell.
func ExpectInSlot(slots, i, parity, bytes uint32) uint32 {
	slot := slots + i*SlotBytes
	if Elect() {
		StoreShared(slot+slotParity, parity)
		ExpectBytes(slot+slotFilled, bytes)
	}
	return slot + slotFilled
}

// MeetPartner follows it where a pair shares the stage. It waits until the other block has come here too, after which each
// may write to both. It reports false if that has ended, after which the phases of the barrier mean nothing.
func MeetPartner(slots, i, parity uint32) bool {
	barrier := slots + i*SlotBytes + slotPartner
	if Elect() {
		ArriveInBlock(BlockRank()^1, barrier)
	}
	for !VoteAny(allLanes, TestPhase(TileMemory()+pairAlone, 0)) {
		if VoteAny(allLanes, HasPhaseEnded(barrier, parity)) {
			return true
		}
	}
	return false
}

// leavePair comes after a thread's last use of the slots. The last one stays for the other block's last word, since
// to reach a block that has ended is a fault.
func leavePair() {
	if last := uint32(Register(blockSizeX)) - 1; IsPaired() && CountIf(true, TileMemory()+pairLeft, last) == last {
		ArriveInBlock(BlockRank()^1, TileMemory()+pairAlone)
		for !HasPhaseEnded(TileMemory()+pairAlone, 0) {
			continue
		}
	}
}

// IsFilled doesn't wait.
func IsFilled(slots, i, parity uint32) bool { return TestPhase(slots+i*SlotBytes+slotFilled, parity) }

func AwaitSlot(filled bool, slots, i, parity uint32) {
	for !filled {
		filled = HasPhaseEnded(slots+i*SlotBytes+slotFilled, parity)
	}
}

// ReleaseSlot does nothing unless ok. It is true in the last warp to come, which may have the stage filled again.
func ReleaseSlot(ok bool, slots, i, warps uint32) bool {
	slot, elected := slots+i*SlotBytes, Elect()
	ArriveIf(ok && elected, slot+slotFreed)
	count := CountIf(ok && elected, slot+slotCount, 2*warps-1)
	if !VoteAny(allLanes, count == warps-1 || count == 2*warps-1) {
		return false
	}
	// The phase has ended, so this only orders the others' reads before the copy. With all lanes in the loop,
	// ptxas still uses the warp's own registers.
	for parity := Ballot(allLanes, count >= warps); !HasPhaseEnded(slot+slotFreed, min(parity, 1)); {
		continue
	}
	return true
}

// A block must not end while the engine uses its memory, which another block would get.

// CloseSlots follows the block's last use of them, and LeaveSlots comes last in the kernel.
func CloseSlots() {
	Barrier()
	if slot := uint32(Register(threadX)); slot < Slots() {
		drainSlot(slot)
	}
}

func LeaveSlots() {
	leavePair()
	AwaitStoreReads(0)
}

// abandonSlots is for a thread that ends early. Others may go on to start more copies, but then they come here too.
func abandonSlots() {
	for slot := range Slots() {
		drainSlot(slot)
	}
	LeaveSlots()
}

func drainSlot(slot uint32) {
	for !HasPhaseEnded(slotAt(slot)+slotFilled, LoadSharedAgain(slotAt(slot)+slotParity)) {
		continue
	}
}

package support

import "unsafe"

// lookInterval is abi.LookInterval.
const lookInterval = 4_000_000

// hasFailed reports whether the launch has been canceled, or one of its threads has panicked.
func hasFailed() bool {
	s := Header().status
	failed, looked := VolatileLoad(&s.failed), VolatileLoad(&s.looked)
	if now := uint32(Now()); now-looked > lookInterval {
		VolatileStore(&s.looked, now)
		if signal := s.signal; signal != nil {
			failed = max(failed, VolatileLoad(signal))
		}
	}
	if failed < Header().id {
		return false
	}
	// This also refreshes the multiprocessor's cache, which StartWatch reads.
	VolatileStore(&s.failed, failed)
	return true
}

// Poll ends the thread if its launch has failed.
func Poll() {
	if hasFailed() {
		endThread()
	}
}

// StartWatch and EndWatch end a thread that starts when its launch has already failed. They
// are apart so that other loads overlap this one. It is served by the nearest cache, since
// the shared one would take each warp of the grid in turn.
func StartWatch() uint64 { return CachedLoad(&Header().status.failed) }

// EndWatch has a few blocks keep the caches up to date. The thread has yet to allocate.
func EndWatch(failed uint64) {
	if failed >= Header().id {
		exit()
	}
	if Unlikely((uint32(Register(blockX))+uint32(Register(blockY))+uint32(Register(blockZ)))%64 == 0) {
		// An exit that hung on this would make ptxas give up on keeping later loops' warps together.
		hasFailed()
	}
}

// wordsAtOnce is how many are cleared or moved between two polls.
const wordsAtOnce = 2048

// LongClear and LongMove are Clear and Move for a size that has no small bound.
func (x Integer[T]) LongClear(p *T, size int) {
	for part := wordsAtOnce * int(unsafe.Sizeof(*p)); ; Poll() {
		x.Clear(p, min(size, part))
		if size -= part; !Unlikely(size > 0) {
			return
		}
		p = at(p, wordsAtOnce)
	}
}

func (x Integer[T]) LongMove(dst, src *T, size int) {
	to, from := unsafe.Pointer(dst), unsafe.Pointer(src)
	backwards := uintptr(to)-uintptr(from) < uintptr(size)
	for done := 0; ; Poll() {
		start, n := done, min(size-done, wordsAtOnce*int(unsafe.Sizeof(*dst)))
		if done += n; backwards {
			start = size - done
		}
		x.Move((*T)(unsafe.Add(to, start)), (*T)(unsafe.Add(from, start)), n)
		if !Unlikely(done < size) {
			return
		}
	}
}

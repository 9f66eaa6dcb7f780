package support

import "unsafe"

// Clear and Move work in words of type T. Sizes are in bytes.
func (Integer[T]) Clear(p *T, size int) {
	for i := 0; i < size; i += int(unsafe.Sizeof(*p)) {
		*(*T)(unsafe.Add(unsafe.Pointer(p), i)) = 0
	}
}

func (Integer[T]) Move(dst, src *T, size int) {
	to, from, word := unsafe.Pointer(dst), unsafe.Pointer(src), int(unsafe.Sizeof(*dst))
	if uintptr(to)-uintptr(from) < uintptr(size) {
		for i := size - word; i >= 0; i -= word {
			*(*T)(unsafe.Add(to, i)) = *(*T)(unsafe.Add(from, i))
		}
		return
	}
	// Loading four words before storing any lets the loads overlap.
	i := 0
	for ; i < size-3*word; i += 4 * word {
		*(*[4]T)(unsafe.Add(to, i)) = *(*[4]T)(unsafe.Add(from, i))
	}
	for ; i < size; i += word {
		*(*T)(unsafe.Add(to, i)) = *(*T)(unsafe.Add(from, i))
	}
}

func IsAligned(p unsafe.Pointer, size uintptr) bool { return uintptr(p)&(size-1) == 0 }

func CopyAsync(dst, src *byte) {
	if AtLeast(80) && IsShared(dst) && IsGlobal(src) {
		StartCopy16(unsafe.Pointer(dst), unsafe.Pointer(src))
	} else {
		Copy16(unsafe.Pointer(dst), unsafe.Pointer(src))
	}
}

func Prefetch(p *byte) {
	if IsGlobal(p) {
		PrefetchGlobal(unsafe.Pointer(p))
	}
}

func CommitCopies() {
	if AtLeast(80) {
		CommitGroup()
	}
}

// WaitCopies may wait for more groups than it is asked to, which is safe.
func WaitCopies(except int) {
	switch {
	case !AtLeast(80):
	case except >= 7:
		WaitGroups(7)
	case except == 6:
		WaitGroups(6)
	case except == 5:
		WaitGroups(5)
	case except == 4:
		WaitGroups(4)
	case except == 3:
		WaitGroups(3)
	case except == 2:
		WaitGroups(2)
	case except == 1:
		WaitGroups(1)
	default:
		WaitGroups(0)
	}
}

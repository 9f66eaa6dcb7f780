package gpu

import "unsafe" // only to read an address and a size

// Vector is an array of 4, 8 or 16 bytes, which a GPU can move in one access. Get a
// pointer to one from a slice by conversion, as in (*[4]float32)(x[i:]).
type Vector interface {
	~[16]int8 | ~[16]uint8 | ~[8]int8 | ~[8]uint8 | ~[4]int8 | ~[4]uint8 |
		~[8]int16 | ~[8]uint16 | ~[4]int16 | ~[4]uint16 | ~[2]int16 | ~[2]uint16 |
		~[8]Float16 | ~[8]BFloat16 | ~[4]Float16 | ~[4]BFloat16 | ~[2]Float16 | ~[2]BFloat16 |
		~[4]Pair[Float16] | ~[4]Pair[BFloat16] | ~[2]Pair[Float16] | ~[2]Pair[BFloat16] |
		~[4]int32 | ~[4]uint32 | ~[4]float32 | ~[2]int32 | ~[2]uint32 | ~[2]float32 | ~[1]int32 | ~[1]uint32 | ~[1]float32 |
		~[2]int64 | ~[2]uint64 | ~[2]int | ~[2]uint | ~[2]float64 |
		~[16]Float8E4M3 | ~[16]Float8E5M2 | ~[16]Float8E8M0 | ~[16]Float4E2M1x2 |
		~[8]Float8E4M3 | ~[8]Float8E5M2 | ~[8]Float8E8M0 | ~[8]Float4E2M1x2 |
		~[4]Float8E4M3 | ~[4]Float8E5M2 | ~[4]Float8E8M0 | ~[4]Float4E2M1x2
}

// LoadVector returns *p, read in one access. It panics unless p is a multiple
// of the vector's size, as the start of an allocation or of shared memory is.
func LoadVector[V Vector](p *V) V {
	checkVector(p)
	return loadVector(p)
}

// StoreVector sets *p to v in one access. It panics unless p is a multiple of the vector's size.
func StoreVector[V Vector](p *V, v V) {
	checkVector(p)
	storeVector(p, v)
}

// CopyAsync starts to copy *src to *dst, and panics unless both are multiples
// of the vector's size. Until [Thread.WaitCopies] has waited for the copy, *dst is undefined
// and *src must not change.
//
// From compute capability 8.0, a copy from device memory to shared memory runs
// in the background and takes no registers. Any other is done at once.
func CopyAsync[V Vector](t Thread, dst, src *V) {
	checkVector(dst)
	checkVector(src)
	if unsafe.Sizeof(*dst) == 16 {
		copyAsync(dst, src)
	} else {
		copyShortAsync(dst, src, unsafe.Sizeof(*dst))
	}
}

// CommitCopies makes one group of the copies that the thread has started since
// its last call. The group may be empty.
func (t Thread) CommitCopies() {}

// WaitCopies waits for the groups that the thread has committed, except for the
// newest few, whose number is given. Other threads see the data after a barrier.
func (t Thread) WaitCopies(except int) {}

// Prefetch starts to bring the device memory around *p into the L2 cache, so that a
// later load waits less. It takes no register, and changes no result.
func Prefetch[T any](p *T) {}

func checkAligned[T any](p *T) {
	if !isMultiple(p, 16) {
		panic("gpu: address is not a multiple of 16")
	}
}

func checkVector[T any](p *T) {
	switch {
	case unsafe.Sizeof(*p) == 16:
		checkAligned(p)
	case unsafe.Sizeof(*p) == 8:
		if !isMultiple(p, 8) {
			panic("gpu: address is not a multiple of 8")
		}
	case !isMultiple(p, 4):
		panic("gpu: address is not a multiple of 4")
	}
}

func isMultiple[T any](p *T, size uintptr) bool       { return uintptr(unsafe.Pointer(p))%size == 0 }
func loadVector[V Vector](p *V) V                     { return *p }
func storeVector[V Vector](p *V, v V)                 { *p = v }
func copyAsync[V Vector](dst, src *V)                 { *dst = *src }
func copyShortAsync[V Vector](dst, src *V, _ uintptr) { *dst = *src }

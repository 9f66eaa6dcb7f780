package algo

import (
	"math"
	"unsafe" // numbers are reinterpreted only as others of their size

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
)

// Number is an integer or a float.
type Number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~int | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uint | ~float32 | ~float64
}

// word holds the bits of a number. Kernels work on words where they can, so that
// one instance serves every type of a size, named types too.
type word interface {
	uint8 | uint16 | uint32 | uint64
}

// numberKind is what kernels on words need to know of a type.
type numberKind struct {
	size          int
	signed, float bool
}

func kindOf[T Number]() numberKind {
	var zero T
	return numberKind{size: sizeOf[T](), signed: zero-1 < 0, float: T(1)/2 != 0}
}

func sizeOf[T any]() int {
	var v T
	return int(unsafe.Sizeof(v))
}

// bits holds a number of any type in its first bytes.
type bits uint64

func bitsOf[T Number](v T) (b bits) {
	*(*T)(unsafe.Pointer(&b)) = v
	return b
}

func fromBits[T Number](b bits) T { return *(*T)(unsafe.Pointer(&b)) }

// untyped is a slice that has lost its type on the way to a compiled instance.
type untyped = cuda.Slice[byte]

func erase[T any](d cuda.Slice[T]) untyped { return cudaimpl.Bytes(d) }

// recast is for a U that is no more strictly aligned than the elements are, and
// whose size divides theirs, so it can't fail.
func recast[U, T any](d cuda.Slice[T]) cuda.Slice[U] {
	view, err := cuda.Reinterpret[U](d)
	if err != nil {
		panic(err)
	}
	return view
}

// arithmetic has the algorithms that compute with numbers. Signed integers wrap
// as unsigned ones do, and so share their code.
type arithmetic interface {
	iota(s *cuda.Stream, dst untyped, start, step bits) error
	sum(s *cuda.Stream, dst, src untyped) error
	runningSum(s *cuda.Stream, dst, src untyped, exclusive bool) error
}

type arithmeticOn[T Number] struct{}

func (k numberKind) arithmetic() arithmetic {
	switch {
	case k.float && k.size == 4:
		return arithmeticOn[float32]{}
	case k.float:
		return arithmeticOn[float64]{}
	case k.size == 1:
		return arithmeticOn[uint8]{}
	case k.size == 2:
		return arithmeticOn[uint16]{}
	case k.size == 4:
		return arithmeticOn[uint32]{}
	}
	return arithmeticOn[uint64]{}
}

// width has the algorithms that only compare or move words.
type width interface {
	first(s *cuda.Stream, index cuda.Slice[int], src untyped, by ranking) error
	filterRange(s *cuda.Stream, count cuda.Slice[int], dst, src untyped, by ranking, lo, hi bits) error
	histogram(s *cuda.Stream, counts cuda.Slice[int], src untyped, by ranking, lo, step bits) error
	sort(s *cuda.Stream, keys untyped, values cuda.Slice[uint32], by ranking) error
	selectFirst(s *cuda.Stream, indices cuda.Slice[int], src untyped, by ranking) error
	move(s *cuda.Stream, dst, src untyped, size int, by indexList, scatter bool) error
}

type widthOf[K word] struct{}

func ofWidth(bytes int) width {
	switch bytes {
	case 1:
		return widthOf[uint8]{}
	case 2:
		return widthOf[uint16]{}
	case 4:
		return widthOf[uint32]{}
	}
	return widthOf[uint64]{}
}

// ranking is an order of numbers.
type ranking struct {
	numberKind
	descending bool
	// asBuiltIn follows min and max and not cmp.Compare: NaN comes first in
	// either direction, and -0 is less than +0.
	asBuiltIn bool
}

// keyer turns the bits of numbers into keys whose unsigned order is a ranking.
type keyer[K word] struct {
	flip K
	// These are zero for integers. Between the keys of -0 and +0 lies zeroGap.
	infinity, nanKey, zeroGap K
}

func signBit[K word]() K { return ^(^K(0) >> 1) }

func keyerFor[K word](r ranking) (k keyer[K]) {
	if r.descending {
		k.flip = ^K(0)
	}
	if !r.float {
		if r.signed {
			k.flip ^= signBit[K]()
		}
		return k
	}
	if k.infinity = K(math.Float64bits(math.Inf(1))); r.size == 4 {
		k.infinity = K(math.Float32bits(float32(math.Inf(1))))
	}
	if r.asBuiltIn {
		k.zeroGap = 1
	} else {
		k.nanKey = k.flip
	}
	return k
}

func (k keyer[K]) isFloat() bool { return unsafe.Sizeof(k.flip) >= 4 && k.infinity != 0 }

func (k keyer[K]) key(v K) K {
	if k.isFloat() {
		return k.floatKey(v)
	}
	return v ^ k.flip
}

func (k keyer[K]) floatKey(v K) K {
	const bitsPerByte = 8
	top := bitsPerByte*unsafe.Sizeof(v) - 1
	size, negative := v&(^K(0)>>1), -(v >> top)
	key := (1<<top + (size ^ negative) - negative - k.zeroGap&negative) ^ k.flip
	if size > k.infinity {
		key = k.nanKey
	}
	return key
}

package abi

import "slices"

// Tiles is what a kernel that uses package tile needs from a launch.
type Tiles struct {
	// SharedBytes is the dynamic shared memory of the general variant. The launcher adds it to the shape.
	SharedBytes int
	// If there are Maps, the kernel has one other variant, which takes EngineSharedBytes. It is for a plain launch
	// on a GPU of EngineArch, in which each map that is not for stores can be made.
	Maps              []TensorMap
	EngineSharedBytes int
	// Made is the offset of a hidden argument of 4 bytes, with a bit for each map that could be made.
	Made int
}

// HasPairs reports whether two blocks can share their factors. If the launcher makes them clusters, it sets PairedBit.
func (t *Tiles) HasPairs() bool {
	return slices.ContainsFunc(t.Maps, func(m TensorMap) bool { return m.ForPair })
}

// PairedBit lies beyond those of the maps.
const PairedBit = 1 << 31

// EngineArch is the compute capability of Hopper, which alone has that variant's instructions.
const EngineArch = 90

// EngineConditions says for people what that variant needs beyond a plain launch.
const EngineConditions = "compute capability 9.0, and factors whose rows are contiguous and start at multiples of 16 bytes"

// TensorMap is a hidden argument that describes a tensor to the copy engine. That sees columns, rows, and
// planes that lie TensorPiece bytes apart, so that any matrix within the tensor starts one.
type TensorMap struct {
	// Offset is in the argument buffer, and Param is the tensor's index.
	Offset, Param, ElemBytes int
	// A box has so many rows of so many bytes, which is also the width of its swizzle.
	Rows, Bytes int
	// One ForPair has the halves of what two blocks can share.
	Store, ForPair bool
}

// The layout of tensor maps, and of what they describe.
const (
	TensorMapBytes = 128
	TensorMapAlign = 64
	TensorPiece    = 16
)

// ParamAlign returns the alignment of the kernel's argument buffer on the device.
func (k *Kernel) ParamAlign() int {
	if k.Tiles.Maps != nil {
		return TensorMapAlign
	}
	return 8
}

package backend

import "github.com/weft-gpu/weft/internal/abi"

// TensorMap describes memory to a GPU's copy engine, as abi.TensorMap says.
type TensorMap struct {
	Addr      uint64
	ElemBytes int
	// Dims has the columns, rows and planes, and Strides the bytes from one row, and one plane, to the next.
	Dims              [3]uint64
	Strides           [2]uint64
	BoxRows, BoxBytes int
}

// TensorMapper is a Function that may be on a GPU of abi.EngineArch.
type TensorMapper interface {
	HasEngine() bool
	// EncodeTensorMap fails if the engine can't take the layout.
	EncodeTensorMap(to *[abi.TensorMapBytes]byte, m *TensorMap) error
}

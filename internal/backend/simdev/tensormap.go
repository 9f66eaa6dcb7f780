package simdev

import (
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/ptxsim"
)

// HasEngine implements backend.TensorMapper.
func (f *function) HasEngine() bool { return backend.SimulatedArch == abi.EngineArch }

// EncodeTensorMap implements backend.TensorMapper.
func (f *function) EncodeTensorMap(to *[abi.TensorMapBytes]byte, m *backend.TensorMap) error {
	own := ptxsim.TensorMap{
		Address: m.Addr, Dims: m.Dims, Strides: m.Strides,
		ElemBytes: uint64(m.ElemBytes), BoxRows: uint64(m.BoxRows), BoxBytes: uint64(m.BoxBytes),
	}
	return own.Encode(to[:])
}

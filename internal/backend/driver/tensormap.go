package driver

import (
	"sync"
	"unsafe" // the driver writes a map at an aligned place within a buffer

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// HasEngine implements backend.TensorMapper.
func (f *Function) HasEngine() bool { return f.c.Device.Arch == abi.EngineArch }

// mapCall is the memory that the driver is shown.
type mapCall struct {
	room       [abi.TensorMapBytes + abi.TensorMapAlign]byte
	box, steps [3]uint32
}

var mapCalls sync.Pool

// EncodeTensorMap implements backend.TensorMapper.
func (f *Function) EncodeTensorMap(to *[abi.TensorMapBytes]byte, m *backend.TensorMap) error {
	call, ok := mapCalls.Get().(*mapCall)
	if !ok {
		call = new(mapCall)
	}
	defer mapCalls.Put(call)
	// The engine only moves bits, so an integer stands for any element.
	elem := [...]cu.CUtensorMapDataType{1: cu.CU_TENSOR_MAP_DATA_TYPE_UINT8, 2: cu.CU_TENSOR_MAP_DATA_TYPE_UINT16, 4: cu.CU_TENSOR_MAP_DATA_TYPE_UINT32}[m.ElemBytes]
	swizzle := [...]cu.CUtensorMapSwizzle{1: cu.CU_TENSOR_MAP_SWIZZLE_32B, 2: cu.CU_TENSOR_MAP_SWIZZLE_64B, 4: cu.CU_TENSOR_MAP_SWIZZLE_128B}[m.BoxBytes/32]
	call.box, call.steps = [3]uint32{uint32(m.BoxBytes / m.ElemBytes), uint32(m.BoxRows), 1}, [3]uint32{1, 1, 1}
	made := call.room[-uintptr(unsafe.Pointer(&call.room))%abi.TensorMapAlign:]
	err := f.c.Call("cuTensorMapEncodeTiled", func() error {
		return cu.TensorMapEncodeTiled((*cu.CUtensorMap)(unsafe.Pointer(&made[0])), elem, uint32(len(m.Dims)), backend.HostPointer(m.Addr),
			&m.Dims[0], &m.Strides[0], &call.box[0], &call.steps[0],
			cu.CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, cu.CU_TENSOR_MAP_L2_PROMOTION_L2_128B, cu.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)
	})
	copy(to[:], made)
	return err
}

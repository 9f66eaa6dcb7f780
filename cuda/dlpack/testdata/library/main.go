// Library is Weft as a shared library, for exchange.py. It keeps tensors of int32,
// which Python knows by number.
//
//	go build -buildmode=c-shared -o library.so
package main

// #include <stdint.h>
import "C"

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/dlpack"
	"github.com/weft-gpu/weft/internal/testing/sharetest"
)

var (
	ctx *cuda.Context
	// Tensors are handed over on one stream and worked on on another, which only
	// automatic ordering connects.
	door, work *cuda.Stream
	tensors    []dlpack.Tensor[int32]
	live       atomic.Int64
	lastError  *C.char
)

// status is -1 after an error, whose text weft_error then has.
func status(result int, err error) C.int64_t {
	if err != nil {
		lastError = C.CString(err.Error())
		return -1
	}
	return C.int64_t(result)
}

func keep(t dlpack.Tensor[int32], err error) C.int64_t {
	tensors = append(tensors, t)
	return status(len(tensors)-1, err)
}

//export weft_error
func weft_error() *C.char { return lastError }

//export weft_open
func weft_open() C.int64_t {
	var err error
	if ctx, err = cuda.Open(); err == nil {
		door = ctx.Stream()
		work, err = ctx.NewStream()
	}
	return status(0, err)
}

//export weft_shut
func weft_shut() C.int64_t { return status(0, ctx.Close()) }

//export weft_device_type
func weft_device_type() C.int64_t {
	return C.int64_t(dlpack.DeviceOf(ctx.Device(), cuda.DeviceMemory).Type)
}

//export weft_stream
func weft_stream() C.int64_t { return C.int64_t(dlpack.StreamOf(door)) }

// weft_new makes a matrix that counts from zero. weft_live counts those not yet freed.
//
//export weft_new
func weft_new(rows, columns C.int64_t) C.int64_t {
	memory, err := cuda.Upload(work, sharetest.Count(0, int(rows*columns)))
	if err = errors.Join(err, work.Sync()); err != nil {
		return status(0, err)
	}
	live.Add(1)
	d, err := cuda.AdoptSlice[int32](ctx, memory.Raw(), memory.Len(), func() error {
		live.Add(-1)
		return memory.Close()
	})
	return keep(dlpack.Tensor[int32]{Data: d, Shape: []int{int(rows), int(columns)}}, err)
}

//export weft_live
func weft_live() C.int64_t { return C.int64_t(live.Load()) }

//export weft_read_only
func weft_read_only(id C.int64_t) C.int64_t {
	t := tensors[id]
	t.Data = t.Data.ReadOnly()
	return keep(t, nil)
}

//export weft_export
func weft_export(id, format, stream C.int64_t) C.int64_t {
	capsule, err := dlpack.Export(door, tensors[id], dlpack.Format(format), dlpack.Stream(stream))
	if err != nil {
		return status(0, err)
	}
	managed, err := capsule.Detach()
	return status(int(uintptr(managed)), err)
}

//export weft_import
func weft_import(managed unsafe.Pointer, format, strided C.int64_t) C.int64_t {
	capsule := dlpack.Adopt(managed, dlpack.Format(format))
	defer capsule.Close()
	if strided != 0 {
		return keep(dlpack.ImportStrided[int32](door, capsule))
	}
	return keep(dlpack.Import[int32](door, capsule))
}

//export weft_address
func weft_address(id C.int64_t) C.int64_t { return C.int64_t(tensors[id].Data.Raw()) }

//export weft_layout
func weft_layout(id C.int64_t) *C.char {
	return C.CString(fmt.Sprint(tensors[id].Shape, tensors[id].Strides))
}

//export weft_add_slowly
func weft_add_slowly(id, by C.int64_t) C.int64_t {
	d, err := cuda.Reinterpret[uint32](tensors[id].Data)
	if err == nil {
		err = sharetest.AddSlowly(work, d, uint32(by))
	}
	return status(0, err)
}

//export weft_download
func weft_download(id C.int64_t, dst *int32, n C.int64_t) C.int64_t {
	return status(0, tensors[id].Data.Download(work, unsafe.Slice(dst, n)))
}

//export weft_close
func weft_close(id C.int64_t) C.int64_t { return status(0, tensors[id].Data.Close()) }

func main() {}

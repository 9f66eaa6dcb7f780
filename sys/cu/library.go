package cu

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/weft-gpu/weft/internal/ffi"
)

var library = ffi.Library{
	Name:     "the NVIDIA driver",
	Advice:   func() string { return "Install it, or in a container give access to the GPU (docker run --gpus all)." },
	Variable: "WEFT_LIBCUDA",
	// Never libcuda.so: that name is for linking, and is often the toolkit's stub.
	Linux:   []string{"libcuda.so.1"},
	Windows: []string{"nvcuda.dll"},
	Driver:  true,
	Check:   checkDriver,
	Status:  status,
}

// ErrNotFound matches the error for a driver that is not installed, is switched
// off by WEFT_CUDA=off, or cannot exist in this build. A driver that is present
// but unusable does not match it.
var ErrNotFound = ffi.ErrNotFound

// ErrStub matches the error for a search that found only the toolkit's stub.
var ErrStub = errors.New("this is the CUDA toolkit's stub, which is only for linking: take its folder off the library path")

type (
	// LoadError says why the driver, or another library under sys, could not be
	// loaded. Its fields are Library, the name; Reason, if a variable or the build
	// limited the search; Tried, each [Attempt] in order; and Advice.
	LoadError = ffi.LoadError
	// Attempt is a Place in which a library was sought, and the Err that was met there.
	Attempt = ffi.Attempt
	// SymbolError reports a function that the driver is too old to have. It
	// matches [errors.ErrUnsupported]. Its fields are Library, Path, Symbol, and
	// Since, the CUDA version that added the function, as in 12030, or zero.
	SymbolError = ffi.SymbolError
)

// oldestDriver is the first version whose functions have the bound signatures.
const oldestDriver = 12000

func checkDriver(lookup func(string) uintptr) error {
	getVersion := lookup("cuDriverGetVersion")
	if getVersion == 0 {
		return errors.New("this is not a CUDA driver: it has no cuDriverGetVersion")
	}
	var version int32
	code := CUresult(ffi.Call(getVersion, ffi.Addr(unsafe.Pointer(&version))))
	runtime.KeepAlive(&version)
	switch {
	case code == CUDA_ERROR_STUB_LIBRARY:
		return ErrStub
	case code == CUDA_SUCCESS && version < oldestDriver:
		return fmt.Errorf("this driver is for CUDA %d.%d, and 12.0 (driver 525) or later is needed", version/1000, version%1000/10)
	}
	return nil
}

func status(code int32) error {
	if CUresult(code) == CUDA_ERROR_NOT_READY {
		return CUDA_ERROR_NOT_READY // a constant, so that polling allocates nothing
	}
	return CUresult(code)
}

// Load loads the driver, if no call has yet, and returns its file. It does not
// call [Init].
func Load() (path string, err error) { return library.Path() }

// Has reports whether the driver loads and exports a symbol, such as
// "cuFuncGetParamInfo".
func Has(symbol string) bool { return library.Lookup(symbol) != 0 }

// Description returns the driver's text for the code, or "" if it has none.
func (r CUresult) Description() string {
	var text *byte
	if GetErrorString(r, &text) != nil {
		return ""
	}
	return ffi.GoString(text)
}

// Error returns the code's name and description.
func (r CUresult) Error() string {
	if text := r.Description(); text != "" {
		return r.String() + ": " + text
	}
	return r.String()
}

// EntryPoint returns the address of the function that a name without a suffix,
// such as "cuMemAlloc", had in a CUDA version, such as 12040.
func EntryPoint(name string, version int) (uintptr, error) {
	var (
		addr  unsafe.Pointer
		found CUdriverProcAddressQueryResult
	)
	err := GetProcAddress(ffi.CString(name), &addr, int32(version), uint64(CU_GET_PROC_ADDRESS_LEGACY_STREAM), &found)
	switch {
	case found == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT:
		err = fmt.Errorf("it came after version %d: %w", version, CUDA_ERROR_NOT_FOUND)
	case err == nil && addr == nil:
		err = CUDA_ERROR_NOT_FOUND
	}
	if err != nil {
		return 0, fmt.Errorf("cu: entry point %q: %w", name, err)
	}
	return uintptr(addr), nil
}

// ExportTable returns the driver's private table of functions with the given id.
func ExportTable(id [16]byte) (unsafe.Pointer, error) {
	var table unsafe.Pointer
	if err := GetExportTable(&table, &CUuuid{Bytes: id}); err != nil {
		return nil, fmt.Errorf("cu: export table %x: %w", id, err)
	}
	return table, nil
}

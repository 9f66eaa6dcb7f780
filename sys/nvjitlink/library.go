// Package nvjitlink is the C API of nvJitLink, NVIDIA's run-time linker for
// device code, as the CUDA 13.0 header declares it. Most programs want package
// nvrtc's Link.
//
// The library loads at the first call, and may be as old as CUDA 12.0. Names
// lose their "nvJitLink". Errors and pointers follow the rules of package cu.
//
// A [Handle] must stay on the OS thread that created it, or the library can
// crash: call [runtime.LockOSThread] first.
package nvjitlink

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/sys/internal/toolkit"
)

var library = ffi.Library{
	Name:     "nvJitLink",
	Advice:   toolkit.Advice("libnvjitlink", "nvidia-nvjitlink"),
	Variable: "WEFT_LIBNVJITLINK",
	Linux:    []string{"libnvJitLink.so.13", "libnvJitLink.so.12"},
	Windows:  []string{"nvJitLink_130_0.dll", "nvJitLink_120_0.dll"},
	Avoid:    toolkit.Avoid13("libnvJitLink.so.13", "nvJitLink_130_0.dll"),
	Wheel:    "nvjitlink",
	Aliases: func(symbol string) []string {
		return []string{versioned(symbol, 2), versioned(symbol, 1), versioned(symbol, 0)}
	},
	Status: func(code int32) error { return Result(code) },
}

// versioned spells a symbol as CUDA 12.0 to 12.2 do, which have no plain names.
func versioned(symbol string, minor int) string { return fmt.Sprintf("__%s_12_%d", symbol, minor) }

// ErrNotFound matches the error for a library that is not installed or is
// switched off.
var ErrNotFound = ffi.ErrNotFound

// Load loads the library, if no call has yet, and returns its file.
func Load() (path string, err error) { return library.Path() }

// Release returns the library's version. Unlike [Version], it works before 12.3.
func Release() (major, minor int, err error) {
	var x, y uint32
	err = Version(&x, &y)
	if errors.Is(err, errors.ErrUnsupported) {
		for minor := 2; minor >= 0; minor-- {
			if library.Lookup(versioned("nvJitLinkCreate", minor)) != 0 {
				return 12, minor, nil
			}
		}
	}
	return int(x), int(y), err
}

// Error returns the code's name.
func (r Result) Error() string { return r.String() }

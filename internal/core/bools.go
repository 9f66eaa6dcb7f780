package core

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/cpu"
)

// CheckBools refuses foreign memory for the CPU device if it holds a bad bool.
func (c *Context) CheckBools(addr uint64, bytes int, elem reflect.Type) error {
	if !c.limits.Host || bytes == 0 {
		return nil
	}
	memory := unsafe.Slice((*byte)(backend.HostPointer(addr)), bytes)
	if i := cpu.BoolsOf(elem).Invalid(memory); i >= 0 {
		return fmt.Errorf("element %d has a bool whose byte is %d, not 0 or 1", i/int(elem.Size()), memory[i])
	}
	return nil
}

// NormalizeBools makes proper bools of those in elements that have come as bytes.
func NormalizeBools(memory []byte, elem reflect.Type) { cpu.BoolsOf(elem).Normalize(memory) }

package cpu_test

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// Go inlines small, but not large.
func small(t gpu.Thread) *int { return gpu.Shared[int](t) }

//go:noinline
func large(t gpu.Thread) *int { return gpu.Shared[int](t) }

func pair(t gpu.Thread) (a, b *int) { return gpu.Shared[int](t), gpu.Shared[int](t) }

var pairLine = line() - 2

func generic[T any](t gpu.Thread) unsafe.Pointer { return unsafe.Pointer(gpu.Shared[T](t)) }

type otherInt int

func TestSharedIsOnePiecePerPositionAndType(t *testing.T) {
	same := func(what string, a, b any, want bool) {
		if (a == b) != want {
			t.Errorf("%s: same memory is %v", what, !want)
		}
	}
	eachScheduler(t, 0, func(t *testing.T, uses abi.Uses) {
		l := shape(2, 2)
		l.Kernel = &abi.Kernel{SharedLines: []abi.SharedLine{{File: "any/shared_test.go", Line: pairLine, Calls: 2}}}
		mustRun(t, l, uses, func(t gpu.Thread) {
			same("inlined twice", small(t), small(t), true)
			same("called twice", large(t), large(t), true)
			same("two functions", small(t), large(t), false)
			same("one type argument", generic[int](t), generic[int](t), true)
			same("types of one shape", generic[int](t), generic[otherInt](t), false)
			a, b := pair(t)
			c, d := pair(t)
			same("a line's two calls", a, b, false)
			same("a line's first call twice", a, c, true)
			same("a line's second call twice", b, d, true)
		})
	})
}

func TestSharedIsAlignedAndNotZero(t *testing.T) {
	l := shape(1, 1)
	l.SharedBytes = 22
	mustRun(t, l, abi.DynamicShared, func(th gpu.Thread) {
		static, words, bytes := gpu.Shared[[3]byte](th), gpu.DynamicShared[int32](th), gpu.DynamicShared[byte](th)
		if uintptr(unsafe.Pointer(static))%16 != 0 || uintptr(unsafe.Pointer(&words[0]))%16 != 0 || static[0] == 0 {
			t.Errorf("static %p %v, dynamic %p", static, *static, words)
		}
		if len(words) != 5 || len(bytes) != 22 || unsafe.Pointer(&words[0]) != unsafe.Pointer(&bytes[0]) {
			t.Errorf("%d words at %p, %d bytes at %p", len(words), words, len(bytes), bytes)
		}
	})
}

//go:noinline
func callers() (fast, slow uintptr) {
	var pc [1]uintptr
	runtime.Callers(2, pc[:])
	return cpu.CallerPC(), pc[0]
}

func TestCallerPCAgreesWithTheRuntime(t *testing.T) {
	if fast, slow := callers(); fast != slow {
		t.Errorf("got %#x, want %#x", fast, slow)
	}
}

func TestCallSitesWithoutOptimisation(t *testing.T) {
	if testing.Short() {
		t.Skip("it rebuilds the package")
	}
	cmd := exec.CommandContext(t.Context(), testenv.Go(t), "test", "-count=1", "-vet=off", "-v",
		"-gcflags=.=-N -l", "-gcflags=../../gpu=-N -l", "-run=^Test(Shared|CallerPC|Divergent|PanicNames)", ".")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "PASS: TestSharedIsOne") {
		t.Errorf("%v\n%s", err, out)
	}
}

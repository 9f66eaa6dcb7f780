package main

import (
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestProductMatchesTheLibrarys(t *testing.T) {
	for name, limits := range map[string]string{"own limits": "", "GeForce": "rtx3050"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("WEFT_LIMITS", limits)
			testProduct(t)
		})
	}
}

func testProduct(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		if d := ctx.Device(); !d.IsCPU() && d.Arch() < 80 {
			t.Skip("needs compute capability 8.0")
		}
		if c := Try(compare(ctx.Stream(), 130, 264, 72, 1)).Must(t); !(c.difference <= 1.0/128) {
			t.Errorf("the results differ by %v", c.difference)
		}
		Says(t, Try(compare(ctx.Stream(), 1, -1, 1, 1)).Err, "must be positive")
	})
}

// BenchmarkAgainstCuBLAS reports the kernel's rate as a share of the library's.
func BenchmarkAgainstCuBLAS(b *testing.B) {
	ctx := devicetest.GPU(b)
	for b.Loop() {
		c := Try(compare(ctx.Stream(), 4096, 4096, 4096, 21)).Must(b)
		b.ReportMetric(c.library.Seconds()/c.kernel.Seconds(), "of-cuBLAS")
	}
	b.ReportMetric(0, "ns/op")
}

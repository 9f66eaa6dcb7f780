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
		n := unit
		if d := ctx.Device(); !d.IsCPU() {
			if n *= 3; d.Arch() < 80 {
				t.Skip("needs compute capability 8.0")
			}
		}
		if c := Try(compare(ctx, n, 1)).Must(t); !(c.difference < 1e-3) {
			t.Errorf("the results differ by %v", c.difference)
		}
		Says(t, Try(compare(ctx, 100, 1)).Err, "multiples of")
	})
}

// BenchmarkAgainstCuBLAS reports the kernel's rate as a share of the library's.
func BenchmarkAgainstCuBLAS(b *testing.B) {
	ctx := devicetest.GPU(b)
	for b.Loop() {
		c := Try(compare(ctx, 4096, 21)).Must(b)
		b.ReportMetric(c.library.Seconds()/c.kernel.Seconds(), "of-cuBLAS")
	}
	b.ReportMetric(0, "ns/op")
}

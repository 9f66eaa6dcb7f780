package main

import (
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

func TestEachKernelIsRightAtRaggedSizes(t *testing.T) {
	for _, b := range benchmarks {
		t.Run(b.name, func(t *testing.T) {
			t.Setenv("WEFT_TILES", b.tiles)
			devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
				s, isAttention := sizes{130, 264, 80}, b.rivals[0] == "cuDNN"
				switch isGPU := devicetest.Name(ctx.Device()) == "gpu"; {
				case isGPU && ctx.Device().Arch() < 80:
					t.Skip("needs compute capability 8.0")
				case isAttention:
					s = sizes{3, map[bool]int{false: 140, true: 777}[isGPU], b.sizes[0].k}
				case isGPU:
					s = sizes{2001, 2504, 1008}
				}
				in := &inputs{s: ctx.Stream()}
				w := b.make(in, s)
				OK(t, in.err)
				OK(t, w.check(in.s))
				OK(t, in.close())
			})
		})
	}
}

func TestMain(m *testing.M) { testenv.MainWithoutGen(m) }

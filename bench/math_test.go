package main

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestEachMathKernelComputesItsFunction(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		untimed := func(trial) error { return nil }
		for _, m := range mathFunctions {
			err := errors.Join(sums(m, m.narrow, 1, 3).verify(ctx, sizes{}, untimed), sums(m, m.wide, 1, 3).verify(ctx, sizes{}, untimed))
			if err != nil {
				t.Errorf("%s: %v", m.name, err)
			}
		}
	})
}

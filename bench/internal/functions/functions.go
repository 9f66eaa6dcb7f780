// Package functions has a kernel for each function of math and math32 that is timed.
package functions

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

//go:generate go tool weft gen

// sum adds up f at n points, so that memory takes no part of the time.
func sum[T float32 | float64](t gpu.Thread, out, xs, ys []T, step T, n int32, f func(x, y T) T) {
	i := t.Global().X
	if i >= len(out) {
		return
	}
	var total T
	x, y := xs[i], ys[i]
	for range n {
		total += f(x, y)
		x, y = x+step, y+step
	}
	out[i] = total
}

// ExpOf32 sums math32.Exp.
//
//weft:kernel block=256
func ExpOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Exp(x) })
}

// LogOf32 sums math32.Log.
//
//weft:kernel block=256
func LogOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Log(x) })
}

// PowOf32 sums math32.Pow.
//
//weft:kernel block=256
func PowOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, math32.Pow)
}

// SinOf32 sums math32.Sin.
//
//weft:kernel block=256
func SinOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Sin(x) })
}

// CosOf32 sums math32.Cos.
//
//weft:kernel block=256
func CosOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Cos(x) })
}

// TanOf32 sums math32.Tan.
//
//weft:kernel block=256
func TanOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Tan(x) })
}

// SincosOf32 sums math32.Sincos.
//
//weft:kernel block=256
func SincosOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { s, c := math32.Sincos(x); return s + c })
}

// AsinOf32 sums math32.Asin.
//
//weft:kernel block=256
func AsinOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Asin(x) })
}

// AcosOf32 sums math32.Acos.
//
//weft:kernel block=256
func AcosOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Acos(x) })
}

// AtanOf32 sums math32.Atan.
//
//weft:kernel block=256
func AtanOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Atan(x) })
}

// Atan2Of32 sums math32.Atan2.
//
//weft:kernel block=256
func Atan2Of32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, math32.Atan2)
}

// TanhOf32 sums math32.Tanh.
//
//weft:kernel block=256
func TanhOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Tanh(x) })
}

// ErfOf32 sums math32.Erf.
//
//weft:kernel block=256
func ErfOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Erf(x) })
}

// ErfcOf32 sums math32.Erfc.
//
//weft:kernel block=256
func ErfcOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Erfc(x) })
}

// ExpOf64 sums math.Exp.
//
//weft:kernel block=256
func ExpOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Exp(x) })
}

// LogOf64 sums math.Log.
//
//weft:kernel block=256
func LogOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Log(x) })
}

// PowOf64 sums math.Pow.
//
//weft:kernel block=256
func PowOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, math.Pow)
}

// SinOf64 sums math.Sin.
//
//weft:kernel block=256
func SinOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Sin(x) })
}

// CosOf64 sums math.Cos.
//
//weft:kernel block=256
func CosOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Cos(x) })
}

// TanOf64 sums math.Tan.
//
//weft:kernel block=256
func TanOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Tan(x) })
}

// SincosOf64 sums math.Sincos.
//
//weft:kernel block=256
func SincosOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { s, c := math.Sincos(x); return s + c })
}

// AsinOf64 sums math.Asin.
//
//weft:kernel block=256
func AsinOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Asin(x) })
}

// AcosOf64 sums math.Acos.
//
//weft:kernel block=256
func AcosOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Acos(x) })
}

// AtanOf64 sums math.Atan.
//
//weft:kernel block=256
func AtanOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Atan(x) })
}

// Atan2Of64 sums math.Atan2.
//
//weft:kernel block=256
func Atan2Of64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, math.Atan2)
}

// TanhOf64 sums math.Tanh.
//
//weft:kernel block=256
func TanhOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Tanh(x) })
}

// ErfOf64 sums math.Erf.
//
//weft:kernel block=256
func ErfOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Erf(x) })
}

// ErfcOf64 sums math.Erfc.
//
//weft:kernel block=256
func ErfcOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Erfc(x) })
}

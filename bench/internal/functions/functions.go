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

//weft:kernel block=256
func ExpOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Exp(x) })
}

//weft:kernel block=256
func LogOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Log(x) })
}

//weft:kernel block=256
func PowOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, y float32) float32 { return math32.Pow(x, y) })
}

//weft:kernel block=256
func SinOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Sin(x) })
}

//weft:kernel block=256
func CosOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Cos(x) })
}

//weft:kernel block=256
func TanOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Tan(x) })
}

//weft:kernel block=256
func SincosOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { s, c := math32.Sincos(x); return s + c })
}

//weft:kernel block=256
func AsinOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Asin(x) })
}

//weft:kernel block=256
func AcosOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Acos(x) })
}

//weft:kernel block=256
func AtanOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Atan(x) })
}

//weft:kernel block=256
func Atan2Of32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, y float32) float32 { return math32.Atan2(x, y) })
}

//weft:kernel block=256
func TanhOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Tanh(x) })
}

//weft:kernel block=256
func ErfOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Erf(x) })
}

//weft:kernel block=256
func ErfcOf32(t gpu.Thread, out, xs, ys []float32, step float32, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float32) float32 { return math32.Erfc(x) })
}

//weft:kernel block=256
func ExpOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Exp(x) })
}

//weft:kernel block=256
func LogOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Log(x) })
}

//weft:kernel block=256
func PowOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, y float64) float64 { return math.Pow(x, y) })
}

//weft:kernel block=256
func SinOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Sin(x) })
}

//weft:kernel block=256
func CosOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Cos(x) })
}

//weft:kernel block=256
func TanOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Tan(x) })
}

//weft:kernel block=256
func SincosOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { s, c := math.Sincos(x); return s + c })
}

//weft:kernel block=256
func AsinOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Asin(x) })
}

//weft:kernel block=256
func AcosOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Acos(x) })
}

//weft:kernel block=256
func AtanOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Atan(x) })
}

//weft:kernel block=256
func Atan2Of64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, y float64) float64 { return math.Atan2(x, y) })
}

//weft:kernel block=256
func TanhOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Tanh(x) })
}

//weft:kernel block=256
func ErfOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Erf(x) })
}

//weft:kernel block=256
func ErfcOf64(t gpu.Thread, out, xs, ys []float64, step float64, n int32) {
	sum(t, out, xs, ys, step, n, func(x, _ float64) float64 { return math.Erfc(x) })
}

package cudaimpl_test

import (
	"fmt"
	"log"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
)

func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	for i := range t.Each(len(y)) {
		y[i] += a * x[i]
	}
}

// What weft gen writes for Saxpy starts here.

const _ = cudaimpl.Version2

type SaxpyArgs struct {
	A    float32
	X, Y cuda.Slice[float32]
}

func SaxpyKernel() *cuda.Kernel[SaxpyArgs] { return weftSaxpy }

func LaunchSaxpy(s *cuda.Stream, shape cuda.Shape, a float32, x, y cuda.Slice[float32]) error {
	return weftSaxpy.Launch(s, shape, SaxpyArgs{a, x, y})
}

var weftSaxpy = cudaimpl.NewKernel(&cudaimpl.Code{
	Kernel: cudaimpl.Kernel{
		Name:     "Saxpy",
		Variants: []cudaimpl.Variant{{Entry: "Saxpy"}},
		Params: []cudaimpl.Param{
			{Name: "a", Kind: cudaimpl.ValueParam, Offset: 48, Size: 4},
			{Name: "x", Kind: cudaimpl.SliceParam, Offset: 56, Size: 16, Reads: true},
			{Name: "y", Kind: cudaimpl.SliceParam, Offset: 72, Size: 16, Reads: true, Writes: true},
		},
		ParamBytes: 88,
	},
}, weftRunSaxpy)

func weftRunSaxpy(w *cudaimpl.Worker, args *SaxpyArgs) {
	a, x, y := args.A, cudaimpl.Elems(args.X), cudaimpl.Elems(args.Y)
	for w.Next() {
		Saxpy(gpu.Thread(w.Thread()), a, x, y)
	}
}

// This file holds what weft gen writes for a kernel, without the PTX and the hashes.
func Example() {
	ctx, err := cuda.Open(cuda.WithDevice(cuda.CPU()))
	if err != nil {
		log.Fatal(err)
	}
	defer ctx.Close()
	s := ctx.Stream()
	y := []float32{10, 20, 30}
	dx, _ := cuda.Upload(s, []float32{1, 2, 3})
	dy, _ := cuda.Upload(s, y)
	fmt.Println(LaunchSaxpy(s, cuda.Fill(), 2, dx, dy), dy.Download(s, y), y)
	// Output: <nil> <nil> [12 24 36]
}

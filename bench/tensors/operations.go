package main

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/tensor"
)

type (
	matrix = tensor.Tensor[float32]
	halves = tensor.Tensor[gpu.Float16]
	floats = tensor.Expr[float32]
)

// operation is one of x and y, which have the shape and the type, as each library spells it.
type operation struct {
	name        string
	typical     bool
	shape       []int
	dtype       string
	cupy, torch string
	time        func(s *cuda.Stream, x, y matrix) figure
}

func operations() (all []operation) {
	large := []int{8192, 8192}
	for _, size := range []struct {
		name         string
		square, cube []int
	}{{"small", []int{256, 256}, []int{32, 64, 32}}, {"large", large, []int{256, 512, 512}}} {
		typical := func(name string, shape []int, python string, f func(x, y matrix) floats) {
			all = append(all, operation{name + "/" + size.name, true, shape, "float32", python, python, timed(f)})
		}
		typical("contiguous", size.square, "x + y", func(x, y matrix) floats { return tensor.Add(x, y) })
		typical("transposed", size.square, "x + y.T", func(x, y matrix) floats { return tensor.Add(x, y.Transpose(0, 1)) })
		typical("broadcast", size.square, "x * y[0]", func(x, y matrix) floats { return tensor.Mul(x, y.Index(0, 0)) })
		for axis, name := range []string{"first", "middle", "last"} {
			typical("sum-"+name, size.cube, "x.sum("+"012"[axis:axis+1]+")", func(x, _ matrix) floats { return tensor.Sum(x, axis) })
		}
	}
	further := func(name string, shape []int, dtype, cupy, torch string, time func(*cuda.Stream, matrix, matrix) figure) {
		if torch == "" {
			torch = cupy
		}
		all = append(all, operation{name, false, shape, dtype, cupy, torch, time})
	}
	plain := func(name string, shape []int, cupy, torch string, f func(x, y matrix) floats) {
		further(name, shape, "float32", cupy, torch, timed(f))
	}
	sum := func(axes ...int) func(x, y matrix) floats {
		return func(x, _ matrix) floats { return tensor.Sum(x, axes...) }
	}
	plain("scale", large, "x * 2", "", func(x, _ matrix) floats { return tensor.Mul(x, 2) })
	plain("tanh", large, "cp.tanh(x)", "x.tanh()", func(x, _ matrix) floats { return tensor.Tanh(x) })
	plain("sqrt", large, "cp.sqrt(x)", "x.sqrt()", func(x, _ matrix) floats { return tensor.Sqrt(x) })
	plain("column", large, "x - y[:, :1]", "", func(x, y matrix) floats { return tensor.Sub(x, y.Slice(1, 0, 1)) })
	plain("odd-rows", []int{8191, 8191}, "x * y[0]", "", func(x, y matrix) floats { return tensor.Mul(x, y.Index(0, 0)) })
	plain("short-rows", []int{1 << 24, 3}, "x * y[0]", "", func(x, y matrix) floats { return tensor.Mul(x, y.Index(0, 0)) })
	plain("where", large, "cp.where(x > 50, x, y)", "torch.where(x > 50, x, y)", func(x, y matrix) floats { return tensor.Where(tensor.Greater(x, 50), x, y) })
	plain("sum-all", large, "x.sum()", "", sum())
	plain("sum-columns", large, "x.sum(0)", "", sum(0))
	plain("sum-rows", large, "x.sum(1)", "", sum(1))
	plain("sum-short-rows", []int{1 << 22, 16}, "x.sum(1)", "", sum(1))
	plain("sum-columns/medium", []int{1024, 1024}, "x.sum(0)", "", sum(0))
	plain("sum-all/medium", []int{1024, 1024}, "x.sum()", "", sum())
	plain("max-rows", large, "x.max(1)", "x.amax(1)", func(x, _ matrix) floats { return tensor.Max(x, 1) })
	plain("cumsum-rows", large, "x.cumsum(1)", "", func(x, _ matrix) floats { return tensor.CumSum(x, 1) })
	plain("cumsum-columns", large, "x.cumsum(0)", "", func(x, _ matrix) floats { return tensor.CumSum(x, 0) })
	plain("cumsum-all", []int{1 << 26}, "x.cumsum(0)", "", func(x, _ matrix) floats { return tensor.CumSum(x, 0) })
	further("argmax-rows", large, "float32", "x.argmax(1)", "", timed(func(x, _ matrix) tensor.Expr[int] { return tensor.ArgMax(x, 1) }))
	further("to-float16", large, "float32", "x.astype(cp.float16)", "x.half()", timed(func(x, _ matrix) tensor.Expr[gpu.Float16] { return tensor.Convert[gpu.Float16](x) }))
	further("add-float16", large, "float16", "x + y", "", timed(func(x, y halves) tensor.Expr[gpu.Float16] { return tensor.Add(x, y) }))
	further("mean-float16", large, "float16", "x.mean(1)", "", timed(func(x, _ halves) tensor.Expr[gpu.Float16] { return tensor.Mean(x, 1) }))
	further("add-float64", large, "float64", "x + y", "", timed(func(x, y tensor.Tensor[float64]) tensor.Expr[float64] { return tensor.Add(x, y) }))
	further("add-int32", large, "int32", "x + y", "", timed(func(x, y tensor.Tensor[int32]) tensor.Expr[int32] { return tensor.Add(x, y) }))
	further("add-uint8", large, "uint8", "x + y", "", timed(func(x, y tensor.Tensor[uint8]) tensor.Expr[uint8] { return tensor.Add(x, y) }))
	return all
}

package tensor

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// Where gives x where condition holds, and y elsewhere. Both are computed everywhere.
func Where[T Element, Y Term[T]](condition Operand[bool], x Operand[T], y Y) Expr[T] {
	return exprOf[T](where(sizeOf[T](), exactOperand(condition), exactOperand(x), termOperand[T](y, false)))
}

func where(size int, condition, x, y operand) *node {
	k := ofSize[kernel](size, picker[uint8]{}, picker[uint16]{}, picker[uint32]{}, picker[uint64]{})
	return elementwise("Where", k, condition, x, y)
}

type picker[W word] struct{}

func (picker[W]) launch(j *job, shape cuda.Shape) error {
	return launchPickWords[W](j.s, shape, j.memory[0], j.memory[1], j.memory[2], j.memory[3], j.plan)
}

func (picker[W]) loop(j *job) func(int) {
	dst, condition, x, y := portOf[W](j, 0), portOf[uint8](j, 1), portOf[W](j, 2), portOf[W](j, 3)
	return j.plan.eachTile(func(at *spot) {
		result, x, y := dst.result(at), x.read(at), y.read(at)
		for i, holds := range condition.read(at) {
			result[i] = y[i] ^ (x[i]^y[i])&-W(holds) // with no branch to mispredict
		}
		dst.write(at, result)
	})
}

//weft:kernel block=threads general gpuonly
func pickWords[W word](t gpu.Thread, dst, condition, x, y []byte, p plan) {
	if at, some := p.own(t); some {
		holds, a, b := fetch[uint8](&at, 1, condition), fetch[W](&at, 2, x), fetch[W](&at, 3, y)
		var bits [items]uint64
		for item := range items {
			v := unpack[W](&b, item)
			if unpack[uint8](&holds, item) != 0 {
				v = unpack[W](&a, item)
			}
			bits[item] = uint64(v)
		}
		put[W](&at, dst, &bits)
	}
}

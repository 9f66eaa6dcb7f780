package tensor

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// move copies src, broadcast, to a tensor that has elements and is apart from it. It
// takes the elements as words, so four instances serve every type.
func move(s *cuda.Stream, dst, src array) error {
	j := newJob(s, dst.shape, nil, operand{array: dst}, []operand{{array: src}})
	defer j.free()
	multiples := 8 | dst.elem | int(dst.view.Addr()|src.view.Addr())
	size := multiples & -multiples
	j.legs = append(j.legs, leg{length: dst.elem / size, strides: [slots]int{size, size}})
	j.simplify(false)
	if row := &j.legs[0]; row.strides[0] == size && row.strides[1] == size {
		// Rows of small elements go faster in words of four bytes.
		to, from := &j.plan.tracks[0], &j.plan.tracks[1]
		multiples = max(size, 4) | row.length*size | (int(dst.view.Addr()) + to.start) | (int(src.view.Addr()) + from.start)
		for _, l := range j.legs[1:] {
			multiples |= l.strides[0] | l.strides[1]
		}
		wider := multiples & -multiples
		*row, size = leg{length: row.length * size / wider, strides: [slots]int{wider, wider}}, wider
		j.simplify(false)
	}
	j.plan.tracks[0].size, j.plan.tracks[1].size = size, size
	return j.mapWith(moverOf(size))
}

func moverOf(size int) kernel {
	return ofSize[kernel](size, mover[uint8]{}, mover[uint16]{}, mover[uint32]{}, mover[uint64]{})
}

// ofSize returns the one of four that goes with the size of a word.
func ofSize[K any](size int, one, two, four, eight K) K {
	return [...]K{one, two, four, eight}[min(log2(size), 3)]
}

type mover[W word] struct{}

func (mover[W]) launch(j *job, shape cuda.Shape) error {
	return launchMoveWords[W](j.s, shape, j.memory[0], j.memory[1], j.plan)
}

func (mover[W]) loop(j *job) func(int) {
	dst, src := portOf[W](j, 0), portOf[W](j, 1)
	return j.plan.eachTile(func(at *spot) {
		if tile := src.read(at); dst.isDirect() {
			copy(dst.result(at), tile)
		} else {
			dst.write(at, tile)
		}
	})
}

//weft:kernel block=threads general gpuonly
func moveWords[W word](t gpu.Thread, dst, src []byte, p plan) {
	if at, some := p.own(t); some {
		var bits [items]uint64
		words := fetch[W](&at, 1, src)
		for item := range items {
			bits[item] = uint64(unpack[W](&words, item))
		}
		put[W](&at, dst, &bits)
	}
}

package tensor

import (
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/cuda"
)

// reduction says how to reduce, unless its node has an error.
type reduction struct {
	*node
	folded []bool
	// whole is the shape of the sources, and terms how many elements of that give one result.
	whole []int
	terms int
	// own is set for a user's operation. With ranks, the slot after the sources counts the terms.
	own, ranks bool
}

func newReduction(name string, axes []int, inputs ...operand) reduction {
	r := reduction{node: newNode(name, inputs...), terms: 1}
	if r.err != nil {
		return r
	}
	r.whole, r.folded = r.shape, make([]bool, len(r.shape))
	for _, asked := range axes {
		axis, err := r.axis(asked)
		if err == nil && r.folded[axis] {
			err = fmt.Errorf("the axes %v name one of %v twice", slices.Clone(axes), r.whole)
		}
		if err != nil {
			return reduction{node: r.refuse(err)}
		}
		r.folded[axis] = true
	}
	r.kept = append([]int{}, r.whole...)
	others := make([]int, 0, len(r.whole))
	for axis, length := range r.whole {
		if r.folded[axis] = r.folded[axis] || len(axes) == 0; r.folded[axis] {
			r.kept[axis], r.terms = 1, r.terms*length
		} else {
			others = append(others, length)
		}
	}
	r.node = r.withShape(others)
	return r
}

// by completes the node.
func (r reduction) by(k folder) *node {
	whole, folded, own, ranks := r.whole, r.folded, r.own, r.ranks
	r.run = func(s *cuda.Stream, dst operand, in []operand) error {
		j := newJob(s, whole, folded, dst, in)
		defer j.free()
		if dst.len == 0 {
			return j.check(k)
		}
		for i, step := len(j.legs)-1, 1; ranks && i >= 0; i-- {
			if l := &j.legs[i]; l.folded {
				l.strides[j.used], step = step, step*l.length
			}
		}
		j.folding.quick = !own && in[0].elem == in[0].format().widened().size
		return j.foldWith(k)
	}
	return r.node
}

// nonEmpty is for a reduction that has no result without terms.
func (r reduction) nonEmpty() reduction {
	if r.err == nil && r.terms == 0 {
		r.node = r.refuse(fmt.Errorf("the shape %v has no elements along the axes to reduce", r.whole))
	}
	return r
}

package memory

import (
	"fmt"
	"iter"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Box is elements in three dimensions: in an allocation, or in Go memory. If one
// of its sizes is zero, all are.
//
// A GPU's array has no addresses, but is given the offsets that it would have
// as dense memory, so that its parts are ordered as a slice's are.
type Box struct {
	Shaped
	// Elem is the size of an element, and is not zero unless the box is empty.
	Elem int
	// Go stands in for View.
	Go []byte
	// Array is the driver's handle, and Origin the box's position in that array.
	Array  uint64
	Origin [3]int
	// gapped says that other elements lie between its rows, and not just padding.
	gapped bool
}

// write returns a write of the box's span, which may leave some elements as they were.
func (b *Box) write() order.Access {
	a := b.View.Access(true)
	if b.gapped {
		a.Effect = order.Overwrites
	}
	return a
}

// DimensionNames are what errors call the three sizes.
var DimensionNames = [3]string{"width", "height", "depth"}

// Dense returns a box whose rows and planes touch, and that has no memory yet.
func Dense(size [3]int, elem int) Box {
	if size[0] == 0 || size[1] == 0 || size[2] == 0 {
		size = [3]int{}
	}
	return Box{Shaped: Shaped{Size: size, Steps: [2]int{size[0], size[0] * size[1]}}, Elem: elem}
}

// In puts the box in memory that is large enough.
func (b Box) In(v View) Box {
	// A launch takes the length as a bound on the strides too.
	v.bytes = b.Span() * b.Elem
	v.setLen(max(b.Span(), b.Steps[0], b.Steps[1]))
	b.View = v
	return b
}

// Empty reports whether there are no elements.
func (b *Box) Empty() bool { return b.Size[0] == 0 }

// Len is the number of elements.
func (b *Box) Len() int { return b.Size[0] * b.Size[1] * b.Size[2] }

// Span is the number of elements from the first to the last, gaps included.
func (b *Box) Span() int {
	if b.Empty() {
		return 0
	}
	return b.index(b.Size[0], b.Size[1]-1, b.Size[2]-1)
}

func (b *Box) index(x, y, z int) int { return z*b.Steps[1] + y*b.Steps[0] + x }

// Spanned returns the memory that Span counts.
func (b *Box) Spanned() View { return b.View.Part(0, b.Span()*b.Elem, b.Span()) }

// Contains reports whether o is a region of b, and is not empty.
func (b *Box) Contains(o *Box) bool {
	off := o.View.off - b.View.off
	if b.Empty() || o.Empty() || b.View.h == nil || b.View.h != o.View.h || b.Elem != o.Elem || b.Steps != o.Steps || off < 0 || off%b.Elem != 0 {
		return false
	}
	off /= b.Elem
	_, err := b.Region([3]int{off % b.Steps[1] % b.Steps[0], off % b.Steps[1] / b.Steps[0], off / b.Steps[1]}, o.Size[:])
	return err == nil
}

// flat reports whether the box is one run of addresses.
func (b *Box) flat() bool { return b.Array == 0 && b.Span() == b.Len() }

// readSizes reads one to three sizes. Those left out are 1.
func readSizes(list []int) ([3]int, error) {
	size := [3]int{1, 1, 1}
	if len(list) < 1 || len(list) > len(size) {
		return size, fmt.Errorf("a size has 1 to 3 dimensions, not %d", len(list))
	}
	for i, n := range list {
		if size[i] = n; n < 0 {
			return size, fmt.Errorf("the %s %d is negative", DimensionNames[i], n)
		}
	}
	return size, nil
}

// Region returns a part of the box, or says in which dimension it doesn't fit.
func (b Box) Region(at [3]int, sizes []int) (Box, error) {
	size, err := readSizes(sizes)
	if err != nil {
		return Box{}, err
	}
	for i, name := range DimensionNames {
		if at[i] < 0 || size[i] > b.Size[i]-at[i] {
			return Box{}, fmt.Errorf("a %[1]s of %[2]d from %[3]c = %[4]d does not fit the %[1]s of %[5]d", name, size[i], "xyz"[i], at[i], b.Size[i])
		}
	}
	b.gapped = (b.gapped || size[0] < b.Size[0]) && size[1]*size[2] > 1 || size[1] < b.Size[1] && size[2] > 1
	return b.part(at, size), nil
}

func (b Box) part(at, size [3]int) Box {
	if size[0] == 0 || size[1] == 0 || size[2] == 0 {
		return Box{Shaped: Shaped{View: b.View.Part(0, 0, 0)}, Elem: b.Elem}
	}
	off := b.index(at[0], at[1], at[2]) * b.Elem
	b.Size = size
	if b.Go != nil {
		b.Go = b.Go[off:][:b.Span()*b.Elem]
		return b
	}
	for i := range at {
		b.Origin[i] += at[i]
	}
	return b.In(b.View.Part(off, b.Span()*b.Elem, 0))
}

// pieces cuts the box into whole planes, or else whole rows, of about so many bytes.
func (b Box) pieces(bytes int) iter.Seq2[[3]int, [3]int] {
	rows := max(bytes/(b.Size[0]*b.Elem), 1)
	planes := max(rows/b.Size[1], 1)
	return func(yield func(at, size [3]int) bool) {
		for z := 0; z < b.Size[2]; z += planes {
			for y := 0; y < b.Size[1]; y += rows {
				if !yield([3]int{0, y, z}, [3]int{b.Size[0], min(rows, b.Size[1]-y), min(planes, b.Size[2]-z)}) {
					return
				}
			}
		}
	}
}

func (b *Box) place() backend.Place {
	p := backend.Place{Context: b.View.h.Context().Backend(), Array: b.Array, Origin: b.Origin}
	if p.Origin[0] *= b.Elem; b.Array == 0 {
		p.Addr, p.Pitch, p.PlanePitch = b.View.Addr(), b.Steps[0]*b.Elem, b.Steps[1]*b.Elem
	}
	return p
}

// mayClash reports whether a copy from o can't be direct. That is so if their
// rows interleave, and within one array, whose layers the driver would confuse.
func (b *Box) mayClash(o *Box) bool {
	if b.Array != 0 && o.Array != 0 {
		return b.View.h == o.View.h
	}
	return b.Spanned().Overlaps(o.Spanned())
}

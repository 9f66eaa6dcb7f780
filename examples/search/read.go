package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft-gpu/weft/examples/internal/progress"
)

// layout is what a file's header says of the values that follow it.
type layout struct {
	n, dim int
	element
	byColumns bool // Fortran's order: each vector's first component, then each one's second
	counts    bool // each row starts with its number of components
}

// element is how a component is stored.
type element struct {
	width  int
	decode func([]byte) float64
}

// readVectors reads a .fvecs or .npy file, if its vectors fit in so many bytes
// of memory. It believes no header until the file's size bears it out. It
// refuses a component that is not a float32, unless it may round.
func readVectors(path string, memory int, round bool, bars io.Writer) (data vectors, err error) {
	file, err := os.Open(path)
	if err != nil {
		return vectors{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return vectors{}, err
	}
	r := bufio.NewReaderSize(file, 1<<20)
	var l layout
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case !info.Mode().IsRegular():
		err = errors.New("not a regular file")
	case ext == ".fvecs":
		l, err = fvecsLayout(r, int(info.Size()))
	case ext == ".npy":
		l, err = npyLayout(r, int(info.Size()))
	default:
		err = errors.New("the name must end in .fvecs or .npy")
	}
	if err == nil {
		data, err = newVectors(l.n, l.dim, memory)
	}
	if err == nil {
		err = l.read(r, data, round, bars)
	}
	if err != nil {
		return vectors{}, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func (l layout) read(r io.Reader, data vectors, round bool, bars io.Writer) error {
	bar := progress.Start(bars, "reading", l.n)
	defer bar.Close()
	start := 0
	if l.counts {
		start = 4
	}
	raw := make([]byte, start+l.dim*l.width)
	for run := range l.n { // of as many values as a vector has
		if _, err := io.ReadFull(r, raw); err != nil {
			return err
		}
		if l.counts {
			if count := int32(binary.LittleEndian.Uint32(raw)); int(count) != l.dim {
				return fmt.Errorf("vector %d has %d components, and the first has %d", run, count, l.dim)
			}
		}
		for k := range l.dim {
			i, j := run, k
			if at := run*l.dim + k; l.byColumns {
				i, j = at%l.n, at/l.n
			}
			v := l.decode(raw[start+k*l.width:])
			if err := checkValue(j, v); err != nil {
				return fmt.Errorf("vector %d: %w", i, err)
			}
			if !round && float64(float32(v)) != v {
				return fmt.Errorf("vector %d: component %d is %v, which the search's float32 can't hold, so distinct vectors could merge: give -round to accept that", i, j, v)
			}
			data.values[i*l.dim+j] = float32(v)
		}
		bar.Set(run)
	}
	return nil
}

func fvecsLayout(r *bufio.Reader, size int) (layout, error) {
	head, err := r.Peek(4)
	if err != nil {
		return layout{}, fmt.Errorf("no vector in its %d bytes: %w", size, err)
	}
	dim := int(int32(binary.LittleEndian.Uint32(head)))
	if dim < 1 || dim > maxDim {
		return layout{}, fmt.Errorf("it starts with a count of %d components, not from 1 to %d: is it a .fvecs file?", dim, maxDim)
	}
	row := 4 + 4*dim
	if size%row != 0 {
		return layout{}, fmt.Errorf("it is cut short, or its vectors differ in length: vector %d has %d of %d bytes", size/row, size%row, row)
	}
	decode := func(b []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(b))) }
	return layout{n: size / row, dim: dim, element: element{4, decode}, counts: true}, nil
}

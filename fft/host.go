package fft

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"
)

// hostPlan transforms on the CPU device, along one axis at a time.
type hostPlan struct {
	shape
	workers sync.Pool
}

// worker is gonum's tables and the memory for one transform. They serve one
// goroutine at a time.
type worker struct {
	axes     []*fourier.CmplxFFT // all but the last for real data
	rows     *fourier.FFT
	spectrum []complex128
	line     []complex128
	row      []float64
}

func (p *hostPlan) worker() *worker {
	if w, ok := p.workers.Get().(*worker); ok {
		return w
	}
	w := &worker{spectrum: make([]complex128, product(p.spectrumSizes()))}
	longest := 0
	for axis, n := range p.sizes {
		if p.real && axis == len(p.sizes)-1 {
			w.rows, w.row = fourier.NewFFT(n), make([]float64, n)
		} else {
			w.axes, longest = append(w.axes, fourier.NewCmplxFFT(n)), max(longest, n)
		}
	}
	w.line = make([]complex128, longest)
	return w
}

// complexAxes transforms w.spectrum in place.
func (w *worker) complexAxes(dir direction) {
	block := len(w.spectrum)
	for _, axis := range w.axes {
		line, stride := w.line[:axis.Len()], block/axis.Len()
		for start := 0; start < len(w.spectrum); start += block {
			for first := start; first < start+stride; first++ {
				for i := range line {
					line[i] = w.spectrum[first+i*stride]
				}
				if dir == forward {
					axis.Coefficients(line, line)
				} else {
					axis.Sequence(line, line)
				}
				for i, v := range line {
					w.spectrum[first+i*stride] = v
				}
			}
		}
		block = stride
	}
}

// load takes one transform from a batch, and returns the rest.
func load[C Complex](dst []complex128, src []C) []C {
	for i := range dst {
		dst[i] = complex128(src[i])
	}
	return src[len(dst):]
}

// store puts one transform in a batch, and returns the rest.
func store[C Complex](dst []C, src []complex128) []C {
	for i, v := range src {
		dst[i] = C(v)
	}
	return dst[len(src):]
}

func hostComplex[C Complex](p *hostPlan, dir direction, dst, src []C) {
	w := p.worker()
	defer p.workers.Put(w)
	for range p.batch {
		src = load(w.spectrum, src)
		w.complexAxes(dir)
		dst = store(dst, w.spectrum)
	}
}

func hostRealForward[R Real, C Complex](p *hostPlan, dir direction, dst []C, src []R) {
	w := p.worker()
	defer p.workers.Put(w)
	for range p.batch {
		for half := range slices.Chunk(w.spectrum, len(w.row)/2+1) {
			for i := range w.row {
				w.row[i] = float64(src[i])
			}
			w.rows.Coefficients(half, w.row)
			src = src[len(w.row):]
		}
		w.complexAxes(dir)
		dst = store(dst, w.spectrum)
	}
}

func hostRealInverse[R Real, C Complex](p *hostPlan, dir direction, dst []R, src []C) {
	w := p.worker()
	defer p.workers.Put(w)
	e := p.edges()
	for range p.batch {
		rest := load(w.spectrum, src)
		for row := range e.outer * e.inner {
			for _, i := range [...]int{row * e.width, row*e.width + e.last} {
				w.spectrum[i] = complex128(hermitianPart(src, e, row, i))
			}
		}
		src = rest
		w.complexAxes(dir)
		for half := range slices.Chunk(w.spectrum, len(w.row)/2+1) {
			for i, v := range w.rows.Sequence(w.row, half) {
				dst[i] = R(v)
			}
			dst = dst[len(w.row):]
		}
	}
}

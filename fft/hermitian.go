package fft

import (
	"errors"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// In the spectrum of real data, the first frequency of the last axis is its own
// mirror image, and so is the last if that size is even. There each element is the
// conjugate of the one at the opposite frequencies of the other axes, and so is real
// if there are none. cuFFT's inverse is undefined otherwise, so both devices first
// drop the rest, which could only make the data imaginary.

// edges is where those frequencies are, in a batch of spectra.
type edges struct {
	// A row is a line along the last axis, and has width elements. Its edges are
	// columns 0 and last, which is 0 too if the size is odd.
	width, last int
	// outer and inner are the other sizes.
	outer, inner int
}

func (sh shape) edges() edges {
	sizes := append([]int{1, 1}, sh.sizes...)[len(sh.sizes)-1:]
	e := edges{width: sizes[2]/2 + 1, outer: sizes[0], inner: sizes[1]}
	if sizes[2]%2 == 0 {
		e.last = e.width - 1
	}
	return e
}

// toMirror returns how many elements after a row its mirror image is.
func (e edges) toMirror(row int) int {
	if e.outer*e.inner == 1 {
		return 0
	}
	i, j := row/e.inner%e.outer, row%e.inner
	return (toOpposite(i, e.outer)*e.inner + toOpposite(j, e.inner)) * e.width
}

func toOpposite(frequency, size int) int {
	if frequency == 0 {
		return 0
	}
	return size - 2*frequency
}

// hermitianPart returns what is kept of src[i], which is at an edge of the given row.
func hermitianPart[C Complex](src []C, e edges, row, i int) C {
	v, by := complex128(src[i]), e.toMirror(row)
	if by == 0 {
		return C(complex(real(v), 0))
	}
	mirror := complex128(src[i+by])
	return C(complex(mean(real(v), real(mirror)), mean(imag(v), -imag(mirror))))
}

// mean does not overflow, and keeps a denormal that is given twice.
func mean(a, b float64) float64 {
	if a == b {
		return a
	}
	return a/2 + b/2
}

const blockSize, perThread = 256, 4

// copyHermitian takes the place of the copy that cuFFT needs anyway, and so costs no launch.
func copyHermitian[C Complex](t gpu.Thread, dst, src []C, e edges) {
	first := t.Block().X*blockSize*perThread + t.Local().X
	var values [perThread]C
	for j := range values { // all loads start before any is awaited
		values[j] = src[min(first+j*blockSize, len(src)-1)]
	}
	for j, v := range values {
		if i := first + j*blockSize; i < len(dst) {
			row := i / e.width
			if column := i - row*e.width; column == 0 || column == e.last {
				v = hermitianPart(src, e, row, i)
			}
			dst[i] = v
		}
	}
}

//weft:kernel block=256
func hermitian64(t gpu.Thread, dst, src []complex64, e edges) { copyHermitian(t, dst, src, e) }

//weft:kernel block=256
func hermitian128(t gpu.Thread, dst, src []complex128, e edges) { copyHermitian(t, dst, src, e) }

// cloneHermitian returns a copy of a batch of spectra that cuFFT can invert.
func (sh shape) cloneHermitian(s *cuda.Stream, src cuda.Slice[byte]) (cuda.Slice[byte], error) {
	dst, err := cuda.AllocUninit[byte](s, src.Len())
	switch {
	case err != nil:
		return dst, err
	case sh.width == 8:
		return dst, launchOnBytes(s, launchHermitian64, dst, src, sh.edges())
	}
	return dst, launchOnBytes(s, launchHermitian128, dst, src, sh.edges())
}

func launchOnBytes[C Complex](s *cuda.Stream, launch func(*cuda.Stream, cuda.Shape, cuda.Slice[C], cuda.Slice[C], edges) error, dst, src cuda.Slice[byte], e edges) error {
	to, errTo := cuda.Reinterpret[C](dst)
	from, errFrom := cuda.Reinterpret[C](src)
	if err := errors.Join(errTo, errFrom); err != nil {
		return err
	}
	const tile = blockSize * perThread
	return launch(s, cuda.Blocks(gpu.Dim{X: (to.Len() + tile - 1) / tile}, gpu.Dim{X: blockSize}), to, from, e)
}

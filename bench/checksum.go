package main

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/bench/internal/suite"
	"github.com/weft-gpu/weft/cuda"
)

// checksum stands for a kernel's output, in the form that suite/harness.cuh prints:
// a number, or # and hexadecimal digits where every bit must match.
type checksum string

func (c checksum) agrees(other checksum) bool {
	if strings.HasPrefix(string(c), "#") {
		return c == other
	}
	a, errA := strconv.ParseFloat(string(c), 64)
	b, errB := strconv.ParseFloat(string(other), 64)
	return errA == nil && errB == nil && a > 0 && math.Abs(a-b) <= 1e-6*a
}

func fetchAs[T, U any](f *fixture, d cuda.Slice[U]) []T {
	view := viewAs[T](f, d)
	return fetch(f, array[T]{make([]T, view.Len()), view})
}

func onHost[T any](f *fixture, d cuda.Slice[T]) []T { return fetchAs[T](f, d) }

// approximate is a weighted sum of magnitudes.
func approximate[T float32 | float64, U any](f *fixture, d cuda.Slice[U]) func() checksum {
	return func() checksum {
		var sum float64
		for i, x := range fetchAs[T](f, d) {
			sum += math.Abs(float64(x)) * float64(unit(99, i))
		}
		return checksum(fmt.Sprintf("%.10e", sum))
	}
}

// exact is a weighted sum of 32-bit words.
func exact[U any](f *fixture, d cuda.Slice[U]) func() checksum {
	return func() checksum {
		var sum uint64
		for i, x := range fetchAs[uint32](f, d) {
			sum += uint64(x) * uint64(suite.Mix(99, uint32(i))|1)
		}
		return checksum(fmt.Sprintf("#%016x", sum))
	}
}

// compareChecksums fails each figure whose checksum is not its twin's.
func (r report) compareChecksums(twins map[string]checksum) {
	for _, t := range r.tables {
		for i, f := range t.figures {
			if _, timed := r.twins[f.twin]; timed && f.checksum != "" && !f.checksum.agrees(twins[f.twin]) {
				t.figures[i].err = cmp.Or(f.err, fmt.Errorf("wrong result: the checksum is %s, and its twin's %s", f.checksum, twins[f.twin]))
			}
		}
	}
}

package tile

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/cpu"
)

// This is for the CPU device alone. The compiler leaves out the functions whose names start with host.

// hostMatrix is a factor that a block shares. Every element that can be multiplied is exact as a float32.
type hostMatrix struct {
	shape
	byRows, byCols []float32
}

func newHostMatrix(s shape) *hostMatrix {
	return &hostMatrix{s, make([]float32, s.rows*s.cols), make([]float32, s.rows*s.cols)}
}

func (m *hostMatrix) set(row, col int, v float32) {
	m.byRows[row*m.cols+col], m.byCols[col*m.rows+row] = v, v
}

// line returns a row, or else a column.
func (m *hostMatrix) line(i int, isRow bool) []float32 {
	if isRow {
		return m.byRows[i*m.cols:][:m.cols]
	}
	return m.byCols[i*m.rows:][:m.rows]
}

// widen returns an element as tensor cores see it.
func widen[T Element](v T) float32 {
	const droppedByTF32 = 1<<13 - 1
	switch p := any(&v).(type) {
	case *gpu.Float16:
		return p.Float32()
	case *gpu.BFloat16:
		return p.Float32()
	case *gpu.Float8E4M3:
		return p.Float32()
	case *gpu.Float8E5M2:
		return p.Float32()
	case *int8:
		return float32(*p)
	case *uint8:
		return float32(*p)
	case *float32:
		return math.Float32frombits(math.Float32bits(*p) &^ droppedByTF32)
	}
	return 0
}

func hostFetch[T Element](r Region[T]) *hostMatrix {
	return cpu.Broadcast(cpu.Thread(r.t), func() *hostMatrix {
		m := newHostMatrix(r.shape)
		for row := range r.rows {
			for col := range r.cols {
				if r.holds(row, col) {
					m.set(row, col, widen(r.m.elems[r.index(row, col)]))
				}
			}
		}
		return m
	})
}

func hostGather[T Element](t gpu.Thread, l *layout, in []T) *hostMatrix {
	m := cpu.Broadcast(cpu.Thread(t), func() *hostMatrix { return newHostMatrix(l.shape) })
	for i, v := range in {
		m.set(l.row(i/l.width), l.col(i%l.width), widen(v))
	}
	t.Sync()
	return m
}

func hostLoad[T Element](r Region[T], l *layout, out []T) {
	cpu.Thread(r.t).Poll()
	for i := range out {
		if row, col := l.row(i/l.width), l.col(i%l.width); r.holds(row, col) {
			out[i] = r.m.elems[r.index(row, col)]
		}
	}
}

func hostStore[T Element](r Region[T], l *layout, in []T, store func(*T, T)) {
	cpu.Thread(r.t).Poll()
	for i, v := range in {
		if row, col := l.row(i/l.width), l.col(i%l.width); l.isOwner() && r.holds(row, col) {
			store(&r.m.elems[r.index(row, col)], v)
		}
	}
}

func hostMultiply[T Element, S float32 | int32](a, b *Factor[T], l *layout, sum []S) []S {
	cpu.Thread(a.t).Poll()
	out := make([]S, len(sum))
	for i := range out {
		x, y := a.host.line(l.row(i/l.width), !a.transposed), b.host.line(l.col(i%l.width), b.transposed)
		// A sum of 256 products of bytes is below 2^24, so this is exact for integers.
		var even, odd float32
		for k := 0; k+1 < len(x) && k+1 < len(y); k += 2 {
			even, odd = even+x[k]*y[k], odd+x[k+1]*y[k+1]
		}
		out[i] = sum[i] + S(even+odd)
	}
	return out
}

package main

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
	"github.com/weft-gpu/weft/nccl"
	"github.com/weft-gpu/weft/tensor"
)

// problem is a plate of n×n points, whose surroundings stay at zero.
type problem struct {
	n, steps, every int
	tolerance       float64
}

// rate is the diffusivity times the time step, over the square of the points'
// distance. The method is stable up to 1/4.
const rate = 0.2

func (p problem) check(ranks int) error {
	const maxSide = 1 << 15
	switch {
	case p.n < max(ranks, 1) || p.n > maxSide:
		return fmt.Errorf("-n is %d, and must be from %d, a row for each rank, to %d", p.n, max(ranks, 1), maxSide)
	case p.steps < 1 || p.every < 1:
		return fmt.Errorf("-steps is %d and -every is %d, and both must be at least 1", p.steps, p.every)
	}
	return nil
}

// rows returns the rows of a rank's strip.
func (p problem) rows(rank, ranks int) (first, end int) {
	return rank * p.n / ranks, (rank + 1) * p.n / ranks
}

// initial is the first temperature of a point: one hump, highest in the middle.
func (p problem) initial(row, column int) float32 {
	wave := func(i int) float64 { return math.Sin(math.Pi * float64(i+1) / float64(p.n+1)) }
	return float32(wave(row) * wave(column))
}

// Diffuse takes one step. The strip u has a row more than next, above and below.
// Being strict, it gives a point the same bits in whichever strip it lies.
//
//weft:kernel strict
func Diffuse(t gpu.Thread, next, u []float32, n int) {
	for i := range t.Each(len(next)) {
		around := u[i] + u[i+2*n]
		if i%n > 0 {
			around += u[i+n-1]
		}
		if i%n < n-1 {
			around += u[i+n+1]
		}
		next[i] = u[i+n] + rate*(around-4*u[i+n])
	}
}

// change finds the largest difference between two tensors.
type change struct{}

func (change) Zip(a, b float32) float32     { return math32.Abs(a - b) }
func (change) Identity() float32            { return 0 }
func (change) Combine(a, b float32) float32 { return max(a, b) }

// strip is a rank's rows, between copies of its neighbours' nearest ones.
type strip struct {
	cuda.Slice[float32]
	n int
}

func (u strip) own() cuda.Slice[float32] { return u.Slice.Slice(u.n, u.Len()-u.n) }

// exchange brings the copies up to date. At the plate's ends they stay zero.
func (u strip) exchange(comm *nccl.Comm, s *cuda.Stream) error {
	row := func(i int) cuda.Slice[float32] { return u.Slice.Slice(i*u.n, (i+1)*u.n) }
	var group []nccl.Op
	if above := comm.Rank() - 1; above >= 0 {
		group = append(group, nccl.Send(row(1), above), nccl.Recv(row(0), above))
	}
	if below, last := comm.Rank()+1, u.Len()/u.n-1; below < comm.Size() {
		group = append(group, nccl.Send(row(last-1), below), nccl.Recv(row(last), below))
	}
	return comm.Do(s, group...)
}

// solve returns the whole plate on rank 0.
func solve(comm *nccl.Comm, s *cuda.Stream, p problem, report func(step int, residual float32)) ([]float32, error) {
	first, end := p.rows(comm.Rank(), comm.Size())
	start := make([]float32, (end-first+2)*p.n)
	for i := range (end - first) * p.n {
		start[p.n+i] = p.initial(first+i/p.n, i%p.n)
	}
	var strips [2]strip
	for i := range strips {
		d, err := cuda.Upload(s, start)
		if err != nil {
			return nil, err
		}
		defer d.Close()
		strips[i] = strip{d, p.n}
	}

	u, next := strips[0], strips[1]
	for step := 1; step <= p.steps; step++ {
		if err := u.exchange(comm, s); err != nil {
			return nil, err
		}
		if err := LaunchDiffuse(s, cuda.Fill(), next.own(), u.Slice, p.n); err != nil {
			return nil, err
		}
		if u, next = next, u; step%p.every != 0 && step != p.steps {
			continue
		}
		r, err := residual(comm, s, u, next)
		if err != nil {
			return nil, err
		}
		if report(step, r); float64(r) <= p.tolerance {
			break
		}
	}
	return collect(comm, s, p, u)
}

// residual returns the largest change of any point, on any rank.
func residual(comm *nccl.Comm, s *cuda.Stream, now, before strip) (float32, error) {
	own, err := tensor.ZipReduce(tensor.Of(now.own()), tensor.Of(before.own()), change{}, change{}).Eval(s)
	if err != nil {
		return 0, err
	}
	defer own.Close()
	largest, _ := own.Data()
	if err := comm.Do(s, nccl.AllReduce(largest, largest, nccl.Max)); err != nil {
		return 0, err
	}
	return largest.At(s, 0)
}

// collect sends every strip to rank 0.
func collect(comm *nccl.Comm, s *cuda.Stream, p problem, u strip) ([]float32, error) {
	group := []nccl.Op{nccl.Send(u.own(), 0)}
	if comm.Rank() != 0 {
		if err := comm.Do(s, group...); err != nil {
			return nil, err
		}
		return nil, s.Sync()
	}
	whole, err := cuda.AllocUninit[float32](s, p.n*p.n)
	if err != nil {
		return nil, err
	}
	defer whole.Close()
	for rank := range comm.Size() {
		first, end := p.rows(rank, comm.Size())
		group = append(group, nccl.Recv(whole.Slice(first*p.n, end*p.n), rank))
	}
	if err := comm.Do(s, group...); err != nil {
		return nil, err
	}
	plate := make([]float32, whole.Len())
	return plate, whole.Download(s, plate)
}

// summary has a checksum of every bit, by which to compare runs.
func summary(plate []float32) string {
	var total float64
	sum := crc32.NewIEEE()
	for _, u := range plate {
		total += float64(u)
	}
	_ = binary.Write(sum, binary.LittleEndian, plate) // a hash takes anything
	return fmt.Sprintf("mean temperature %.7f, checksum %08x", total/float64(len(plate)), sum.Sum32())
}

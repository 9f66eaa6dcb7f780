package gpu_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// What the block of rank 1 does wrong.
const (
	noMistake = iota
	rankTooHigh
	notShared
	pastTheEnd
	waitsForEver
)

// passRound has each block count its threads in block 0, and read what the next has written. Before that the
// blocks of odd rank have returned, and so has every third thread. Those that remain make many more barriers.
//
//weft:kernel general
func passRound(t gpu.Thread, out []int32, mistake int) {
	size, rank, i := t.ClusterSize(), t.ClusterRank(), t.Local().X
	count, values := gpu.Shared[int32](t), gpu.DynamicShared[int32](t)
	next, own := (rank+1)%(size.X*size.Y), &out[(t.Block().Y*t.GridSize().X+t.Block().X)*len(values)+i]
	if values[i] = int32(1000*rank + i); i == 0 {
		*count = 0
	}
	t.SyncCluster()
	if rank == 1 && mistake != noMistake {
		p, whose := count, 0
		switch mistake {
		case rankTooHigh:
			whose = size.X * size.Y
		case notShared:
			p = own
		}
		for gpu.AtomicLoad(gpu.Peer(t, p, whose)) >= 0 && mistake == waitsForEver {
			t.Pause(time.Microsecond)
		}
		i += len(values)
		*own = gpu.PeerSlice(t, values, 0)[i]
	}
	if gpu.AtomicAdd(gpu.Peer(t, gpu.Peer(t, count, next), 0), 1); rank%2 == 1 || i%3 == 2 {
		return
	}
	for range 20 * rank {
		t.Sync()
	}
	t.SyncCluster()
	t.SyncCluster()
	t.Pause(20 * time.Microsecond)
	*own = gpu.PeerSlice(t, values[1:], next)[(i+1)%(len(values)-1)] + 100000**gpu.Peer(t, count, 0)
}

func (d device) clustered(threads int, cluster gpu.Dim) cuda.Shape {
	shape := cuda.Blocks(gpu.Dim{X: 8, Y: 2}, gpu.Dim{X: threads}).SharedMemory(4 * threads)
	if cluster.X*cluster.Y == 1 {
		return shape
	}
	d.needsClusters()
	return shape.Cluster(cluster)
}

func (d device) passRound(threads int, cluster gpu.Dim) {
	out, size := zeros[int32](d, 16*threads), cluster.X*cluster.Y
	d.must(launchPassRound(d.s, d.clustered(threads, cluster), out, noMistake))
	wantAll(d, download(d, out), func(n int) int32 {
		block, i := n/threads, n%threads
		rank := block/8%cluster.Y*cluster.X + block%cluster.X
		if rank%2 == 1 || i%3 == 2 {
			return 0
		}
		return int32((rank+1)%size*1000 + 1 + (i+1)%(threads-1) + 100000*size*threads)
	})
}

func TestAPeersMemoryOutlivesItsBlock(t *testing.T) {
	eachDevice(t, func(d device) {
		for _, cluster := range []gpu.Dim{{X: 1, Y: 1}, {X: 2, Y: 1}, {X: 4, Y: 2}} {
			d.passRound(40, cluster)
			d.passRound(2, cluster)
		}
	})
}

func TestAClusterEndsWhenOneOfItsBlocksPanics(t *testing.T) {
	cluster := gpu.Dim{X: 4, Y: 1}
	eachDevice(t, func(d device) {
		for mistake, message := range map[int]string{rankTooHigh: "no block of that rank", notShared: "only shared memory", pastTheEnd: "index out of range"} {
			d.wantPanic(launchPassRound(d.s, d.clustered(40, cluster), zeros[int32](d, 16*40), mistake), message, "cluster_test.go")
		}
		d.passRound(40, cluster)
	})
}

func TestAClusterCanBeCanceled(t *testing.T) {
	cluster := gpu.Dim{X: 4, Y: 1}
	eachDevice(t, func(d device) {
		d.must(launchPassRound(d.s, d.clustered(40, cluster), zeros[int32](d, 16*40), waitsForEver))
		time.Sleep(10 * time.Millisecond) // It is canceled as surely before it starts, but that would test less.
		d.must(d.s.Cancel(nil))
		if err := d.s.Sync(); !errors.Is(err, context.Canceled) {
			d.Errorf("got %v, want a cancellation", err)
		}
		d.passRound(40, cluster)
	})
}

type totals struct {
	Sum, Least, Most, Bits, Set, Cleared int64
	Float64                              float64
	Float32                              float32
	Halves                               [2]gpu.Float16
	Brains                               [2]gpu.BFloat16
	Half                                 gpu.Float16
}

//weft:kernel general block=64
func addToPeer(t gpu.Thread, out []totals) {
	own, i := gpu.Shared[totals](t), int64(t.Global().X)
	if t.Local().X == 0 {
		*own = totals{Cleared: -1}
	}
	t.SyncCluster()
	p := gpu.Peer(t, own, t.ClusterSize().X-1)
	gpu.AtomicAdd(&p.Sum, 1<<32-1)
	gpu.AtomicMin(&p.Least, -(i^37)<<32)
	gpu.AtomicMax(&p.Most, (i^21)<<32)
	gpu.AtomicXor(&p.Bits, i*i*i<<24)
	gpu.AtomicOr(&p.Set, 1<<(i/2))
	gpu.AtomicAnd(&p.Cleared, ^(1 << (i / 2)))
	gpu.AtomicAdd(&p.Float64, 1)
	gpu.AtomicAdd(&p.Float32, 1)
	gpu.AtomicAddPair(&p.Halves, gpu.ToPair[gpu.Float16](1, 2))
	gpu.AtomicAddPair(&p.Brains, gpu.ToPair[gpu.BFloat16](1, 2))
	gpu.AtomicAddHalf(&p.Half, gpu.Float16FromBits(1))
	if t.SyncCluster(); i == 0 {
		out[0] = *p
	}
}

func TestEachKindOfAtomicReachesAPeer(t *testing.T) {
	eachDevice(t, func(d device) {
		d.needsClusters()
		want := totals{
			Sum: 128 * (1<<32 - 1), Least: -127 << 32, Most: 127 << 32, Set: -1, Float64: 128, Float32: 128, Half: gpu.Float16FromBits(128),
			Halves: [2]gpu.Float16{gpu.ToFloat16(128), gpu.ToFloat16(256)}, Brains: [2]gpu.BFloat16{gpu.ToBFloat16(128), gpu.ToBFloat16(256)},
		}
		for i := range int64(128) {
			want.Bits ^= i * i * i << 24
		}
		out := zeros[totals](d, 1)
		d.must(launchAddToPeer(d.s, blocks(2, 64).Cluster(gpu.Dim{X: 2}), out))
		wantAll(d, download(d, out), func(int) totals { return want })
	})
}

func (d device) needsClusters() {
	p, err := d.ctx.Device().Properties()
	if d.must(err); !p.Clusters {
		d.Skip("the device has no clusters")
	}
}

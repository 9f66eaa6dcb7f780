package gpu

import (
	"unsafe" // a peer's memory has the same layout as the caller's

	"github.com/weft-gpu/weft/internal/cpu"
)

// ClusterRank returns the number of the thread's block in its cluster, with X changing fastest.
func (t Thread) ClusterRank() int { return cpu.Thread(t).ClusterRank() }

// Peer takes a pointer into shared memory, and returns the same place in that of the cluster's block
// with the given rank. It panics if the cluster has no such block, or p points elsewhere.
//
// The memory is there until the whole cluster has ended, even if its own block has returned. To order
// accesses to it, use [Thread.SyncCluster] where a block would use [Thread.Sync].
func Peer[T any](t Thread, p *T, rank int) *T {
	checkRank(t, rank)
	if p == nil || !inCluster(t, p) {
		panic("gpu: a peer has only shared memory, and the pointer leads elsewhere")
	}
	return peer(t, p, rank)
}

// PeerSlice is like [Peer] for a slice, such as that of [DynamicShared].
func PeerSlice[T any](t Thread, s []T, rank int) []T {
	if cap(s) == 0 {
		checkRank(t, rank)
		return s
	}
	return movedTo(Peer(t, &s[:1][0], rank), s)
}

func checkRank(t Thread, rank int) {
	if size := t.ClusterSize(); uint(rank) >= uint(size.X*size.Y*size.Z) {
		panic("gpu: the cluster has no block of that rank")
	}
}

// The compiler knows what follows.

func inCluster[T any](t Thread, p *T) bool { return cpu.Thread(t).Peer(unsafe.Pointer(p), 0) != nil }

func peer[T any](t Thread, p *T, rank int) *T {
	return (*T)(cpu.Thread(t).Peer(unsafe.Pointer(p), rank))
}

func movedTo[T any](first *T, s []T) []T { return unsafe.Slice(first, cap(s))[:len(s)] }

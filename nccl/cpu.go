package nccl

import (
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/nccl/internal/mesh"
	"github.com/weft-gpu/weft/sys/cu"
)

// cpuEngine does the operations itself. Each rank sends straight to those that need
// its data, and parts are combined in the order of the ranks.
type cpuEngine struct {
	mesh       *mesh.Mesh
	rank, size int
	mu         sync.Mutex // a graph's replay takes no other lock
}

func (*cpuEngine) poll() error  { return nil }
func (*cpuEngine) abort() error { return nil }
func (*cpuEngine) close() error { return nil }

// pointer is sound within a loan of d, where Raw is the device's own address.
func pointer(d cuda.Slice[byte]) unsafe.Pointer { return ffi.Pointer(uintptr(d.Raw())) }

func hostBytes(d cuda.Slice[byte]) []byte { return unsafe.Slice((*byte)(pointer(d)), d.Len()) }

func (e *cpuEngine) run(_ cu.CUstream, ops []Op) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer func() {
		for _, op := range ops { // another rank may have sent bytes of any type
			cpu.BoolsOf(op.elem).Normalize(hostBytes(op.dst))
		}
	}()
	for i := range ops {
		if e.mesh.Err() == nil {
			e.collective(&ops[i])
		}
	}
	var transfers sync.WaitGroup
	for peer := range e.size {
		sends, recvs := messages(ops, send, peer), messages(ops, recv, peer)
		if peer == e.rank {
			for i := range sends {
				copy(hostBytes(recvs[i].dst), hostBytes(sends[i].src))
			}
			continue
		}
		inTurn(&transfers, sends, func(op *Op) error { return e.mesh.Send(peer, op.label(), hostBytes(op.src)) })
		inTurn(&transfers, recvs, func(op *Op) error { return e.mesh.Recv(peer, op.label(), hostBytes(op.dst)) })
	}
	transfers.Wait()
}

func inTurn(transfers *sync.WaitGroup, ops []Op, do func(*Op) error) {
	if len(ops) > 0 {
		transfers.Go(func() {
			for i := 0; i < len(ops) && do(&ops[i]) == nil; i++ {
			}
		})
	}
}

func (e *cpuEngine) collective(op *Op) {
	dst, src := hostBytes(op.dst), hostBytes(op.src)
	// part cuts at whole elements, and is uneven only for an all-reduce.
	part := func(whole []byte) func(rank int) []byte {
		n, size := op.count(len(whole)), int(op.elem.Size())
		return func(rank int) []byte { return whole[rank*n/e.size*size : (rank+1)*n/e.size*size] }
	}
	only := func(root int, whole []byte) func(rank int) []byte {
		return func(rank int) []byte {
			if rank != root {
				return nil
			}
			return whole
		}
	}
	switch op.kind {
	case allReduce:
		e.reduce(op, part(dst)(e.rank), part(src))
		e.gather(op, part(dst), part(dst)(e.rank))
	case reduce:
		e.reduce(op, dst, only(op.peer, src))
	case reduceScatter:
		e.reduce(op, dst, part(src))
	case allGather:
		e.gather(op, part(dst), src)
	case broadcast:
		e.gather(op, only(op.peer, dst), src)
	}
}

// exchange sends to all other ranks while receive runs. Every pair exchanges a
// message, if only an empty one, so that ranks which disagree find out at once.
func (e *cpuEngine) exchange(label string, to func(rank int) []byte, receive func(rank int) error) {
	var sends sync.WaitGroup
	defer sends.Wait()
	for rank := range e.size {
		if rank != e.rank {
			sends.Go(func() { _ = e.mesh.Send(rank, label, to(rank)) })
		}
	}
	for rank := 0; rank < e.size && receive(rank) == nil; rank++ {
	}
}

// reduce gives each rank its part of ours, and combines what they give us.
func (e *cpuEngine) reduce(op *Op, dst []byte, part func(rank int) []byte) {
	label, fold := op.label(), numberOf(op.elem).fold
	total, buffer := aligned(len(dst)), aligned(len(dst))
	e.exchange(label, part, func(rank int) (err error) {
		theirs := part(e.rank)
		if rank != e.rank {
			theirs, err = buffer, e.mesh.Recv(rank, label, buffer)
		}
		fold(total, theirs, op.how, rank, e.size)
		return err
	})
	copy(dst, total)
}

// gather gives every rank src, and puts what each gives us in its place.
func (e *cpuEngine) gather(op *Op, place func(rank int) []byte, src []byte) {
	label := op.label()
	if own := place(e.rank); unsafe.SliceData(own) != unsafe.SliceData(src) {
		copy(own, src)
	}
	e.exchange(label, func(int) []byte { return src }, func(rank int) error {
		if rank == e.rank {
			return nil
		}
		return e.mesh.Recv(rank, label, place(rank))
	})
}

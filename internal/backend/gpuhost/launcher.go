package gpuhost

import (
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
)

type launcher struct {
	*runtime
	stream backend.Stream
	queue  backend.Queue
	faults
	outputs
}

func (r *runtime) NewLauncher(s backend.Stream, q backend.Queue) backend.Launcher {
	return &launcher{runtime: r, stream: s, queue: q}
}

func (l *launcher) Prepare(k *backend.Kernel) (done func(), err error) {
	if l.ring.Load() == nil {
		if err := l.takeRing(); err != nil {
			return nil, err
		}
	}
	if k.Uses&abi.Print == 0 {
		return nil, nil
	}
	if err := l.lockOutput(k.Kernel, false); err != nil {
		return nil, err
	}
	return l.unlockOutput, nil
}

func (l *launcher) Sign(launch *backend.Launch, seq uint64) error {
	k := launch.Kernel
	if k == nil {
		return nil
	}
	ring := l.ringWithRoom()
	// The buffer comes from Go's heap, so it is aligned, and it starts with a Header.
	h := (*abi.Header)(unsafe.Pointer(&launch.Params[0]))
	h.Status, h.Faults, h.ID = ring.status, ring.addr, ring.id(seq, k.Index)
	h.Heap, h.Output, h.Stack = l.heap.Load(), 0, uint64(l.StackBytes)
	if k.Uses&abi.Print != 0 {
		h.Output = l.useOutput(seq)
	}
	if k.Uses&abi.GridSync != 0 {
		return l.stream.Fill(ring.status+arrivedOffset, zeroWord[:], 2)
	}
	return nil
}

// arrivedOffset leads to the grid barrier's counter, which each launch needs at zero.
const arrivedOffset = uint64(unsafe.Offsetof(abi.Status{}.Arrived))

func (l *launcher) Close(seq uint64) error {
	err := backend.Join(l.Flush(seq), l.freeOutputs())
	l.returnRing(seq)
	return err
}

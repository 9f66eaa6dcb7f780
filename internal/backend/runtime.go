package backend

import (
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
)

// Runtime is what Go kernels need from a device beside their code: a way to report
// panics, to print and to allocate. On the CPU that is Go's own runtime, and for a
// GPU it is package gpuhost.
type Runtime interface {
	// Register admits a kernel that has been loaded.
	Register(*abi.Kernel) (*Kernel, error)
	// NewHeap has create make the heap from which later launches allocate.
	// No launch may need an earlier one. It is not for kernels that run their bodies.
	NewHeap(create func(RuntimeConfig) (Block, error)) (Block, error)
	NewLauncher(Stream, Queue) Launcher
	// NewReplayer readies steps to be launched as one, and keeps no part of the list.
	// If end is not nil, each replay calls it on the host after all else.
	NewReplayer(steps []Step, end func()) (Replayer, error)
	// Close is called once each Launcher has been closed, and each Replayer destroyed.
	Close() error
}

// RuntimeConfig sizes what kernels may ask for, and says where that comes from.
type RuntimeConfig struct {
	// HeapBytes is zero for the default.
	HeapBytes, StackBytes, OutputBytes int
	Memory                             Memory
}

// Memory serves a Runtime, within the context's limit and from its user's allocator.
// Any stream may use what it returns at once.
type Memory interface {
	// Alloc returns device memory whose release may wait for the whole device.
	Alloc(bytes int) (Block, error)
	// AllocMeanwhile is Alloc for memory that a running kernel is waiting for. It waits for no work.
	AllocMeanwhile(bytes int) (Block, error)
	// Room returns the bytes that are free and that there are, within the limit, and all that the device has.
	Room() (free, total, device int, err error)
	// AllocPooled returns device memory whose release waits for nothing.
	AllocPooled(bytes int) (Block, error)
	// AllocHost returns page-locked memory that the device can reach.
	AllocHost(bytes int) (Block, error)
	// Do queues a job on a stream that never waits for a user's work, and waits for it.
	Do(job func(Stream) error) error
	// WithRoom calls alloc again, having freed what it can, while that is out of memory.
	WithRoom(alloc func() error) error
}

// Block is memory that lasts until Free.
type Block struct {
	Addr uint64
	Host unsafe.Pointer // for page-locked memory
	Free func() error
}

// Kernel is a Go kernel that a Runtime knows.
type Kernel struct {
	*abi.Kernel
	// Uses is the Kernel's, and saves each launch a visit to that.
	Uses abi.Uses
	// Index is the Runtime's own name for it.
	Index int
	// RunsBody says that the device calls the Go function, so a Launch has Host in
	// place of Params, and package-level variables are read where they are.
	RunsBody bool
}

// Launcher readies kernels for one stream, and brings back their panics and output.
// The stream's operations are numbered from 1.
type Launcher interface {
	// Prepare makes what a launch of k lacks, and may wait to do so. If done is not
	// nil, it is called after the launch has been queued or given up.
	Prepare(k *Kernel) (done func(), err error)
	// Sign completes l as operation seq, for the stream's Launch. It may fill in the Header of the Params.
	Sign(l *Launch, seq uint64) error

	// Cancel makes the Go kernels and the loops of the operations up to seq end soon, even
	// if they have yet to be queued. It may be called at any time, and waits for nothing.
	Cancel(seq uint64)

	// Collect tells the Queue of the panics that the device has reported.
	Collect()
	// Seal parts the output of earlier launches from that of later ones.
	Seal()
	// Flush writes the sealed output of the launches up to seq, which have finished.
	Flush(seq uint64) error
	// Close is called once all operations, up to seq, have finished.
	Close(seq uint64) error
}

// Queue is the owner of a stream, as its Launcher sees it.
type Queue interface {
	// Hold puts off Launcher.Close until Release. It fails if the stream is closed.
	Hold() error
	Release()
	// Finished returns the last operation that is known to have finished.
	Finished() uint64
	Await(seq uint64) error
	// Panicked reports a panic of launch seq. Those from since may have had one too.
	Panicked(kernel string, p *Panic, since, seq uint64)
}

// MaxReplays is how many replays of one Replayer may be in flight.
const MaxReplays = 1024

// Replayer is a Graph whose steps may be Go kernels. Their panics count as those of
// the whole replay, on the stream that it is on, unless they have HostWork.Failed.
// Its methods are for one goroutine at a time, and its replays must not overlap.
type Replayer interface {
	// Graph returns what the device was given.
	Graph() Graph
	// Accepts reports whether there is all that step i would need if it became s.
	Accepts(i int, s *Step) bool
	// Set is Graph.Set, for a step that it accepts.
	Set(i int, s *Step) error

	// Prepare and Launch are as a Launcher's, on the stream of the given one.
	Prepare(Launcher) error
	Launch(on Launcher, seq uint64) error
	// Prints reports whether PassOutput must follow each Launch.
	Prints() bool
	// PassOutput moves what a replay prints to the Launcher. It queues operations on
	// the stream through submit, which orders them before the next replay.
	PassOutput(to Launcher, submit func(queue func(seq uint64) error) error) error
	Destroy() error
}

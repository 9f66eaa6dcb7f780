package order

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
)

// Recorder takes the operations of a stream that runs none. Package graph implements it.
// Each method is given that stream.
type Recorder interface {
	// Record adds an operation, and takes it over even on failure.
	Record(s *Stream, op *Op) error
	// OpenLoan has the device capture what its stream is given until CloseLoan, as work
	// that makes the accesses. Loans may nest.
	OpenLoan(s *Stream, accesses []Access) error
	CloseLoan(s *Stream) error
	// Fork makes another stream of the recording, which starts where s is.
	Fork(s *Stream, cfg backend.StreamConfig) (*Stream, error)
	// Join is Stream.Join, for another stream that records.
	Join(s, other *Stream) error
	// Ended reports whether the recording is over.
	Ended() bool
}

var (
	// ErrCaptured is matched by what can't be done to work that has yet to run.
	ErrCaptured = errors.New("the work is being captured, and has not run")
	// ErrOutsideCapture is for a wait between a recording and anything else.
	ErrOutsideCapture = fmt.Errorf("%w: only streams forked within the capture can share in it", ErrCaptured)

	errCapturedWait = fmt.Errorf("%w: wait after a replay", ErrCaptured)
)

// recordedSeq is the number of every recorded operation. No stream reaches it, and a
// wait for it is refused.
const recordedSeq = 1

// Recorder returns nil if the stream runs its work.
func (s *Stream) Recorder() Recorder { return s.q.recorder }

// Captured reports whether the stream has a Recorder.
func (s *Stream) Captured() bool { return s.q.recorder != nil }

// Record gives the stream's Recorder the results of a function that makes an Op.
func (s *Stream) Record(op *Op, err error) error {
	if err != nil {
		return err
	}
	return s.q.recorder.Record(s, op)
}

// capture records what queue gives the device's stream.
func (s *Stream) capture(accesses []Access, queue func() error) (err error) {
	if err := s.handle.Hold(); err != nil {
		return err
	}
	defer s.handle.Release()
	// The copy lets every caller keep its accesses on its stack.
	if err := s.q.recorder.OpenLoan(s, slices.Clone(accesses)); err != nil {
		return err
	}
	defer func() {
		if lost := s.q.recorder.CloseLoan(s); err == nil {
			err = lost
		}
	}()
	return queue()
}

// OpKind says what an operation is, in a user's terms.
type OpKind uint8

// The kinds of Op.
const (
	EmptyOp OpKind = iota
	KernelOp
	CopyOp
	FillOp
	HostOp
	RecordOp
	WaitOp
	ChildOp
	AllocOp
	FreeOp
	ForeignOp  // what only the device could capture
	CallbackOp // Stream.AfterFunc
	IfOp
	WhileOp
)

// Op is an operation that is kept for later. It never changes once a graph has it, so
// graphs and their instances share it.
type Op struct {
	Kind OpKind
	// Accesses has all that must outlive the work, empty ranges included.
	Accesses []Access
	// Work is nil if there is nothing to do.
	Work Work

	held *Holds // until Release
}

// Work is what an Op does. Each layer has its own kinds.
type Work interface {
	// AppendSteps appends what a device must do for it, in order and without their After.
	AppendSteps([]backend.Step) []backend.Step
}

// Uses reports whether the operation has an access to r.
func (op *Op) Uses(r *Resource) bool {
	return slices.ContainsFunc(op.Accesses, func(a Access) bool { return a.Handle.res == r })
}

// Hold adds accesses to resources of c that something else holds now, and that may be
// closed. The operation holds them until Release, by when a graph does.
func (op *Op) Hold(c *Context, accesses []Access) {
	op.Accesses = append(op.Accesses, accesses...)
	op.holds(c).Add(accesses)
}

// Own is like Hold for an open resource that was made for the operation alone, and closes that.
func (op *Op) Own(a Access) error {
	op.Accesses = append(op.Accesses, a)
	return backend.Join(op.holds(a.Handle.Context()).Admit(a), a.Handle.Close())
}

func (op *Op) holds(c *Context) *Holds {
	if op.held == nil {
		op.held = c.NewHolds()
	}
	return op.held
}

// Release ends what Hold and Own began.
func (op *Op) Release() { op.held.DropAll() }

// HostCall is the Work of a HostOp.
type HostCall struct {
	Func func() error
	// Lent says that it stands for what a GPU would run itself; see Stream.Lend.
	Lent bool
}

// NewHostOp describes a call on the host that makes the given accesses.
func NewHostOp(call HostCall, accesses []Access) *Op {
	return &Op{Kind: HostOp, Accesses: slices.Clone(accesses), Work: &call}
}

// AppendSteps leaves the step's Call to the replay, which must catch its failure.
func (*HostCall) AppendSteps(steps []backend.Step) []backend.Step {
	return append(steps, backend.Step{Kind: backend.CallStep})
}

// Callback is the Work of a CallbackOp. It is given to Stream.AfterFunc after each replay.
type Callback func(error)

// AppendSteps appends none.
func (Callback) AppendSteps(steps []backend.Step) []backend.Step { return steps }

// EventUse is the Work of a RecordOp or a WaitOp.
type EventUse struct {
	Event   *Event
	Records bool
}

// Op describes a RecordOp or a WaitOp.
func (e *Event) Op(kind OpKind) *Op {
	return &Op{Kind: kind, Accesses: []Access{e.handle.Use()}, Work: EventUse{e, kind == RecordOp}}
}

// AppendSteps implements Work.
func (u EventUse) AppendSteps(steps []backend.Step) []backend.Step {
	if u.Records {
		return append(steps, backend.Step{Kind: backend.RecordStep, Event: u.Event.dev})
	}
	return append(steps, backend.Step{Kind: backend.WaitStep, Event: u.Event.dev})
}

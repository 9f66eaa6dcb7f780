package backend

import "slices"

// Grapher is the part of a Context that makes graphs.
type Grapher interface {
	// NewGraph readies steps to be launched as one. It keeps no part of the list.
	NewGraph(steps []Step) (Graph, error)
}

// Graph is steps that are ready to launch. Its launches must not overlap, and its
// methods are for one goroutine at a time.
type Graph interface {
	Launch(Stream) error
	// Set changes a step for later launches. It is given a step with the old one's
	// kind, order, cluster, window, priority and cooperation, and no CallStep or BranchStep. It may refuse any.
	Set(i int, s *Step) error
	Destroy() error
}

// StepKind says what a Step does, and so which of its fields count.
type StepKind uint8

// The kinds of Step.
const (
	EmptyStep StepKind = iota
	LaunchStep
	CopyStep
	FillStep
	CallStep
	RecordStep
	WaitStep
	FragmentStep
	BranchStep
)

// Step is one piece of a graph's work.
type Step struct {
	Kind StepKind
	// After holds the indices of the earlier steps that it waits for.
	After []int
	// Within is the arm that it belongs to, as those do.
	Within Arm

	Function Function
	Launch   Launch
	Transfer
	// Call runs on the host. It must return, and must not use the device.
	Call     func()
	Event    Event
	Fragment Fragment
	Branch   Branch
	// Failed, if set, reports whether Go code on the host has failed the running launch.
	Failed func() bool
}

// Transfer is a copy from Src, or a fill with the first Width bytes of Pattern.
type Transfer struct {
	Dst, Src uint64
	Bytes    int
	Pattern  [4]byte
	Width    int
}

// Queue has a stream do the transfer.
func (t Transfer) Queue(s Stream) error {
	if t.Width == 0 {
		return s.Copy(t.Dst, t.Src, t.Bytes)
	}
	pattern := t.Pattern
	return s.Fill(t.Dst, pattern[:t.Width], t.Bytes/t.Width)
}

// QueueEach has a stream do transfers one by one.
func QueueEach(s Stream, transfers []Transfer) error {
	for _, t := range transfers {
		if err := t.Queue(s); err != nil {
			return err
		}
	}
	return nil
}

// Step returns the transfer as a graph's step.
func (t Transfer) Step() Step {
	if t.Width == 0 {
		return Step{Kind: CopyStep, Transfer: t}
	}
	return Step{Kind: FillStep, Transfer: t}
}

// Capturer is the part of a Stream that keeps work in place of running it.
type Capturer interface {
	// BeginCapture starts that. Until EndCapture nothing may wait for the stream.
	BeginCapture() error
	// EndCapture returns what was queued since, or nil if nothing was.
	EndCapture() (Fragment, error)
}

// Fragment is captured work, of which only its device knows more.
type Fragment interface{ Destroy() error }

// Capture returns the work that queue gives a new stream, which must be some.
func Capture(c Context, queue func(Stream) error) (f Fragment, err error) {
	s, err := c.NewStream(StreamConfig{})
	if err != nil {
		return nil, err
	}
	if err = s.BeginCapture(); err == nil {
		queued := queue(s)
		f, err = s.EndCapture()
		err = Join(queued, err)
	}
	if err = Join(err, s.Destroy()); err != nil && f != nil {
		return nil, Join(err, f.Destroy())
	}
	return f, err
}

// EndWith returns the steps and one more, which follows them all.
func EndWith(steps []Step, last Step) []Step {
	last.After = Ends(steps)[Arm{}]
	return append(slices.Clip(steps), last)
}

// Chains deals a graph's steps or nodes into chains, within each of which they run
// one after another.
type Chains struct {
	// Of holds the chain of each that has been added.
	Of   []int
	last []int // for each chain
}

// Add deals the next, which follows the given ones, and returns its chain.
func (c *Chains) Add(after []int) (chain int) {
	self := len(c.Of)
	if i := slices.IndexFunc(after, func(n int) bool { return c.last[c.Of[n]] == n }); i >= 0 {
		chain = c.Of[after[i]]
		c.last[chain] = self
	} else {
		chain, c.last = len(c.last), append(c.last, self)
	}
	c.Of = append(c.Of, chain)
	return chain
}

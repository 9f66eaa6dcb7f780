package cpudev

import (
	"slices"
	"sync"

	"github.com/weft-gpu/weft/internal/backend"
)

// tape is work that a stream has kept in place of running it.
type tape []func()

func (t *tape) Destroy() error { return nil }

func (t *tape) play() {
	for _, run := range *t {
		run()
	}
}

func (s *stream) BeginCapture() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tape = new(tape)
	return nil
}

func (s *stream) EndCapture() (backend.Fragment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tape
	if s.tape = nil; len(*t) == 0 {
		return nil, nil
	}
	return t, nil
}

// graph shares its steps with the launches in flight, so Set copies them first.
type graph struct {
	steps  []step
	shared bool
	events []int // the steps that record or wait
	arms   map[backend.Arm]*arm
}

// arm is the steps of a backend.Arm.
type arm struct {
	steps []int
	after [][]int // for each of them, as places in steps
	chain bool    // each waits for the one before
}

type step struct {
	run     func()
	event   *event
	records bool
	branch  *branch
}

// NewGraph implements backend.Grapher.
func (c *Context) NewGraph(steps []backend.Step) (backend.Graph, error) {
	g := &graph{steps: make([]step, len(steps)), arms: map[backend.Arm]*arm{}}
	places := make([]int, len(steps))
	for i := range steps {
		if err := g.Set(i, &steps[i]); err != nil {
			return nil, err
		}
		if g.steps[i].event != nil {
			g.events = append(g.events, i)
		}
		a, after := g.arm(steps[i].Within), make([]int, len(steps[i].After))
		for j, earlier := range steps[i].After {
			after[j] = places[earlier]
		}
		places[i] = len(a.steps)
		a.chain = a.chain && (places[i] == 0 || slices.Contains(after, places[i]-1))
		a.steps, a.after = append(a.steps, i), append(a.after, after)
	}
	return g, nil
}

func (g *graph) arm(key backend.Arm) *arm {
	if g.arms[key] == nil {
		g.arms[key] = &arm{chain: true}
	}
	return g.arms[key]
}

func (g *graph) Set(i int, s *backend.Step) (err error) {
	work := new(tape)
	taping, made := &stream{tape: work}, step{run: work.play}
	switch s.Kind {
	case backend.LaunchStep:
		err = taping.Launch(s.Function, &s.Launch)
	case backend.CopyStep, backend.FillStep:
		err = s.Queue(taping)
	case backend.CallStep:
		made.run = s.Call
	case backend.RecordStep, backend.WaitStep:
		made.event, made.records = s.Event.(*event), s.Kind == backend.RecordStep
	case backend.FragmentStep:
		made.run = s.Fragment.(*tape).play
	case backend.BranchStep:
		arms := backend.ArmsOf(i)
		made.branch = &branch{s.Branch, s.Failed, g.arm(arms[0]), g.arm(arms[1])}
	}
	if g.shared {
		g.steps, g.shared = slices.Clone(g.steps), false
	}
	g.steps[i] = made
	return err
}

func (g *graph) Launch(on backend.Stream) error {
	steps, top := g.steps, g.arm(backend.Arm{})
	if g.shared = true; len(g.events) > 0 {
		// An event stands for its latest record as of the launch.
		steps = slices.Clone(steps)
		for _, i := range g.events {
			if s := &steps[i]; s.records {
				r := &record{done: make(chan struct{})}
				s.event.last.Store(r)
				s.run = r.complete
			} else if r := s.event.last.Load(); r != nil {
				s.run = func() { <-r.done }
			}
		}
	}
	return on.(*stream).addWork(func() { top.play(steps) })
}

func (a *arm) play(steps []step) {
	if a.chain {
		for _, i := range a.steps {
			steps[i].play(steps)
		}
		return
	}
	pending := make([]sync.WaitGroup, len(a.steps))
	for place, i := range a.steps {
		pending[place].Go(func() {
			for _, earlier := range a.after[place] {
				pending[earlier].Wait()
			}
			steps[i].play(steps)
		})
	}
	for i := range pending {
		pending[i].Wait()
	}
}

type branch struct {
	backend.Branch
	failed        func() bool
	first, second *arm
}

func (s *step) play(steps []step) {
	switch b := s.branch; {
	case b == nil:
		s.run()
	case b.Loop:
		for b.goesOn() {
			b.first.play(steps)
		}
	case b.holds():
		b.first.play(steps)
	default:
		b.second.play(steps)
	}
}

func (b *branch) holds() bool { return bytesAt(b.Condition, 1)[0] != 0 }

// goesOn says whether a loop runs another round.
func (b *branch) goesOn() bool { return (b.failed == nil || !b.failed()) && b.holds() }

func (g *graph) Destroy() error { return nil }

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
	chain  bool  // each step waits for the one before
}

type step struct {
	after   []int
	run     func()
	event   *event
	records bool
}

// NewGraph implements backend.Grapher.
func (c *Context) NewGraph(steps []backend.Step) (backend.Graph, error) {
	g := &graph{steps: make([]step, len(steps)), chain: true}
	for i := range steps {
		if err := g.Set(i, &steps[i]); err != nil {
			return nil, err
		}
		if g.steps[i].event != nil {
			g.events = append(g.events, i)
		}
		g.chain = g.chain && (i == 0 || slices.Contains(steps[i].After, i-1))
	}
	return g, nil
}

func (g *graph) Set(i int, s *backend.Step) (err error) {
	work := new(tape)
	taping, made := &stream{tape: work}, step{after: slices.Clone(s.After), run: work.play}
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
	}
	if g.shared {
		g.steps, g.shared = slices.Clone(g.steps), false
	}
	g.steps[i] = made
	return err
}

func (g *graph) Launch(on backend.Stream) error {
	steps, chain := g.steps, g.chain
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
	return on.(*stream).addWork(func() {
		if !chain {
			runBranches(steps)
			return
		}
		for i := range steps {
			steps[i].run()
		}
	})
}

func runBranches(steps []step) {
	pending := make([]sync.WaitGroup, len(steps))
	for i := range steps {
		pending[i].Go(func() {
			for _, earlier := range steps[i].after {
				pending[earlier].Wait()
			}
			steps[i].run()
		})
	}
	for i := range pending {
		pending[i].Wait()
	}
}

func (g *graph) Destroy() error { return nil }

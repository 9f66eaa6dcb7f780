package timing

import (
	"errors"
	"fmt"
	"time"

	"github.com/weft-gpu/weft/cuda"
)

// Option changes how work is timed.
type Option func(*options)

type options struct {
	warmUp, runs, batch int
	setup               func() error
}

// WithWarmUp sets how many untimed runs come first. The default is 3.
func WithWarmUp(runs int) Option { return func(o *options) { o.warmUp = runs } }

// WithRuns sets how many runs are timed. The default is 21.
func WithRuns(runs int) Option { return func(o *options) { o.runs = runs } }

// WithBatch makes each run call the work so many times, back to back, and divides its time
// by that. A run includes the few microseconds that its first launch takes to reach an idle
// GPU, so use this for work that is nearly as short.
func WithBatch(calls int) Option { return func(o *options) { o.batch = calls } }

// WithSetup calls setup before each run, to restore what the work changes. Neither it
// nor what it queues is timed.
func WithSetup(setup func() error) Option { return func(o *options) { o.setup = setup } }

// timer times runs on one stream.
type timer struct {
	options
	s          *cuda.Stream
	start, end *cuda.Event
}

// withTimer lends a timer to use, and names the package in any error.
func withTimer(s *cuda.Stream, opts []Option, use func(*timer) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("timing: %w", err)
		}
	}()
	t := &timer{options: options{warmUp: 3, runs: 21, batch: 1}, s: s}
	for _, opt := range opts {
		if opt != nil {
			opt(&t.options)
		}
	}
	switch {
	case s == nil:
		return errors.New("the stream is nil")
	case t.warmUp < 0:
		return fmt.Errorf("%d runs to warm up are below the limit of 0", t.warmUp)
	case t.runs < 1:
		return fmt.Errorf("%d runs are below the limit of 1", t.runs)
	case t.batch < 1:
		return fmt.Errorf("a batch of %d calls is below the limit of 1", t.batch)
	}
	for _, e := range []**cuda.Event{&t.start, &t.end} {
		if *e, err = s.Context().NewEvent(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, (*e).Close()) }()
	}
	return use(t)
}

// counted returns a function that is true once for each of the timer's runs.
func (t *timer) counted() func() bool {
	left := t.runs
	return func() bool {
		left--
		return left >= 0
	}
}

// repeat warms up, and then times runs while more says so.
func (t *timer) repeat(work func() error, more func() bool) (times []time.Duration, err error) {
	for range t.warmUp {
		if _, err := t.run(work); err != nil {
			return nil, err
		}
	}
	for more() {
		took, err := t.run(work)
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	return times, nil
}

func (t *timer) run(work func() error) (time.Duration, error) {
	if t.setup != nil {
		if err := t.setup(); err != nil {
			return 0, fmt.Errorf("setup: %w", err)
		}
	}
	if err := t.s.Sync(); err != nil {
		return 0, err
	}
	if err := t.start.Record(t.s); err != nil {
		return 0, err
	}
	for range t.batch {
		if err := work(); err != nil {
			return 0, err
		}
	}
	if err := t.end.Record(t.s); err != nil {
		return 0, err
	}
	if err := t.s.Sync(); err != nil {
		return 0, err
	}
	took, err := t.end.Since(t.start)
	return took / time.Duration(t.batch), err
}

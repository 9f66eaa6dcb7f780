package timing

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weft-gpu/weft/cuda"
)

// Result sums up the runs of a piece of work. Times are for one call of it.
type Result struct {
	Median, Min, Max time.Duration
	Runs             int
}

// String gives the median and the range.
func (r Result) String() string {
	return fmt.Sprintf("%v (%v to %v in %d runs)", r.Median, r.Min, r.Max, r.Runs)
}

func summarize(times []time.Duration) Result {
	slices.Sort(times)
	n := len(times)
	return Result{Median: (times[(n-1)/2] + times[n/2]) / 2, Min: times[0], Max: times[n-1], Runs: n}
}

// Measure times work on s. It stops at the first error, which may be a kernel's panic.
func Measure(s *cuda.Stream, work func() error, opts ...Option) (r Result, err error) {
	err = withTimer(s, opts, func(t *timer) error {
		times, err := t.repeat(work, t.counted())
		if err == nil {
			r = summarize(times)
		}
		return err
	})
	return r, err
}

// B is what [Benchmark] needs of a *testing.B.
type B interface {
	Helper()
	Loop() bool
	ReportMetric(n float64, unit string)
	Fatal(args ...any)
}

// Benchmark is like [Measure], but b decides the number of runs, and gets the median as its
// ns/op. It takes the place of b's loop. The MB/s of b.SetBytes still goes by the host's clock.
func Benchmark(b B, s *cuda.Stream, work func() error, opts ...Option) (r Result) {
	b.Helper()
	err := withTimer(s, opts, func(t *timer) error {
		times, err := t.repeat(work, b.Loop)
		if err == nil && len(times) > 0 {
			r = summarize(times)
			b.ReportMetric(float64(r.Median), "ns/op")
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	return r
}

// Trial is how one of the choices given to [Fastest] fared.
type Trial[T any] struct {
	Choice T
	Result
	// Err is set, in place of Result, if the work returned an error for this choice.
	Err error
}

// String gives the choice, and its result or error.
func (t Trial[T]) String() string {
	if t.Err != nil {
		return fmt.Sprintf("%v: %v", t.Choice, t.Err)
	}
	return fmt.Sprintf("%v: %v", t.Choice, t.Result)
}

// Fastest times work with each of some choices, such as shapes or kernels, and returns the
// one with the least median, and a Trial for each in their order. The choices take turns,
// so that a change in the device's clock rate falls on all alike.
//
// A choice is passed over if work returns an error for it, as for a block that is too
// large. Fastest fails if that leaves none, or if queued work fails, as by a kernel's panic.
func Fastest[T any](s *cuda.Stream, choices []T, work func(T) error, opts ...Option) (best T, trials []Trial[T], err error) {
	if len(choices) == 0 {
		return best, nil, errors.New("timing: there are no choices")
	}
	trials = make([]Trial[T], len(choices))
	times := make([][]time.Duration, len(choices))
	err = withTimer(s, opts, func(t *timer) error {
		for round := -t.warmUp; round < t.runs; round++ {
			for i, choice := range choices {
				trial := &trials[i]
				if trial.Choice = choice; trial.Err != nil {
					continue
				}
				took, err := t.run(func() error {
					trial.Err = work(choice)
					return trial.Err
				})
				if _, panicked := errors.AsType[*cuda.PanicError](err); panicked || err != nil && trial.Err == nil {
					return fmt.Errorf("choice %d: %w", i, err)
				}
				if round >= 0 {
					times[i] = append(times[i], took)
				}
			}
		}
		return t.s.Sync() // A choice that was passed over may have queued part of its work.
	})
	if err != nil {
		return best, nil, err
	}
	var winner *Trial[T]
	for i := range trials {
		if trial := &trials[i]; trial.Err == nil {
			if trial.Result = summarize(times[i]); winner == nil || trial.Median < winner.Median {
				winner = trial
			}
		}
	}
	if winner == nil {
		return best, trials, fmt.Errorf("timing: every choice failed, and the first with: %w", trials[0].Err)
	}
	return winner.Choice, trials, nil
}

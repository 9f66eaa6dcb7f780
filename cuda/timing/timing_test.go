package timing_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/timing"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

//weft:kernel
func count(t gpu.Thread, x []int32, i int) {
	if t.Global().X == 0 {
		x[i]++
	}
}

//weft:kernel block=1
func wait(t gpu.Thread, d time.Duration) {
	for start := t.Now(); t.Now()-start < d; {
	}
}

func eachDevice(t *testing.T, test func(t *testing.T, s *cuda.Stream, x cuda.Slice[int32])) {
	for _, d := range devicetest.Devices(t) {
		t.Run(devicetest.Name(d), func(t *testing.T) {
			s := devicetest.Open(t, d).Stream()
			test(t, s, Try(cuda.Alloc[int32](s, 2)).Must(t))
		})
	}
}

func TestWorkAndSetupRunAsOftenAsAsked(t *testing.T) {
	eachDevice(t, func(t *testing.T, s *cuda.Stream, x cuda.Slice[int32]) {
		add := func(i int) func() error { return func() error { return launchCount(s, cuda.Threads(1), x, i) } }
		r := Try(timing.Measure(s, add(0), timing.WithWarmUp(2), timing.WithRuns(5), timing.WithBatch(3), timing.WithSetup(add(1)))).Must(t)
		Equal(t, "runs", r.Runs, 5)
		Equal(t, "calls", Try(x.At(s, 0)).Must(t), 21)
		Equal(t, "setups", Try(x.At(s, 1)).Must(t), 7)
	})
}

// Only lower bounds are asserted, which no load on the machine can break.
func TestQueuedWorkIsTimedToItsEnd(t *testing.T) {
	s := devicetest.Open(t, cuda.CPU()).Stream()
	const nap = 2 * time.Millisecond
	r := Try(timing.Measure(s, func() error { return launchWait(s, cuda.Threads(1), nap) }, timing.WithRuns(3))).Must(t)
	if r.Min < nap {
		t.Errorf("got %v for work that takes %v", r, nap)
	}
}

func TestChoicesTakeTurnsAndTheLeastMedianWins(t *testing.T) {
	eachDevice(t, func(t *testing.T, s *cuda.Stream, x cuda.Slice[int32]) {
		order, refusal := "", errors.New("no")
		best, trials, err := timing.Fastest(s, []string{"a", "b", "c"}, func(choice string) error {
			if order += choice; choice == "b" {
				return refusal
			}
			return launchCount(s, cuda.Threads(1), x, 0)
		}, timing.WithWarmUp(1), timing.WithRuns(2))
		OK(t, err)
		Equal(t, "order", order, "abcacac")
		Equal(t, "the refusal", trials[1].String(), "b: no")
		Equal(t, "the best", best, map[bool]string{true: "c", false: "a"}[trials[2].Median < trials[0].Median])

		if _, _, err = timing.Fastest(s, []int{1}, func(int) error { return refusal }); !errors.Is(err, refusal) {
			t.Errorf("with no choice left: %v", err)
		}
		_, _, err = timing.Fastest(s, []int{0, 2}, func(i int) error { return launchCount(s, cuda.Threads(1), x, i) })
		if _, panicked := errors.AsType[*cuda.PanicError](err); !panicked {
			t.Errorf("with a choice that panics: %v", err)
		}
	})
}

func TestBadArgumentsAreNamed(t *testing.T) {
	s := devicetest.Open(t, cuda.CPU()).Stream()
	measure := func(s *cuda.Stream, opt timing.Option) error {
		return Try(timing.Measure(s, func() error { return nil }, opt)).Err
	}
	_, _, noChoices := timing.Fastest(s, nil, func(int) error { return nil })
	for want, err := range map[string]error{
		"the stream is nil":  measure(nil, nil),
		"0 runs":             measure(s, timing.WithRuns(0)),
		"-1 runs to warm up": measure(s, timing.WithWarmUp(-1)),
		"a batch of 0":       measure(s, timing.WithBatch(0)),
		"setup: broken":      measure(s, timing.WithSetup(func() error { return errors.New("broken") })),
		"there are no":       noChoices,
	} {
		if !strings.HasPrefix(fmt.Sprint(err), "timing: "+want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// fourLoops stands for a testing.B.
type fourLoops struct {
	*testing.T
	loops   int
	metrics map[string]float64
}

func (b *fourLoops) Loop() bool                          { b.loops++; return b.loops <= 4 }
func (b *fourLoops) ReportMetric(n float64, unit string) { b.metrics[unit] = n }

func TestABenchmarkGetsTheMedian(t *testing.T) {
	eachDevice(t, func(t *testing.T, s *cuda.Stream, x cuda.Slice[int32]) {
		b := &fourLoops{T: t, metrics: map[string]float64{}}
		r := timing.Benchmark(b, s, func() error { return launchCount(s, cuda.Threads(1), x, 0) })
		Equal(t, "calls", Try(x.At(s, 0)).Must(t), 3+4)
		Equal(t, "ns/op", b.metrics["ns/op"], float64(r.Median))
	})
}

func BenchmarkHalve(b *testing.B) {
	s := devicetest.Open(b, devicetest.Devices(b)[0]).Stream()
	x := Try(cuda.Alloc[float32](s, 1<<20)).Must(b)
	timing.Benchmark(b, s, func() error { return launchHalve(s, cuda.Fill(), x) })
}

package vartest

import (
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	_ "github.com/weft-gpu/weft/internal/compiler/langtest/vartest/plug"
	"github.com/weft-gpu/weft/internal/compiler/langtest/vartest/settings.v1"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

var one = cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 1})

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func alloc[T any](t testing.TB, s *cuda.Stream, n int) cuda.Slice[T] {
	t.Helper()
	d, err := cuda.Upload(s, make([]T, n))
	succeed(t, err)
	t.Cleanup(func() { succeed(t, d.Close()) })
	return d
}

func at[T any](t testing.TB, s *cuda.Stream, d cuda.Slice[T], i int) T {
	t.Helper()
	v, err := d.At(s, i)
	succeed(t, err)
	return v
}

func TestAKernelSeesWhatTheProgramHasSet(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		out := alloc[observation](t, s, 1)
		for _, c := range []struct {
			name   string
			change func()
		}{
			{"nothing", func() {}},
			{"a flag", func() { succeed(t, flags.Parse([]string{"-workers=9"})) }},
			{"a test", func() { tested++ }},
			{"a string", func() { name += "s" }},
			{"embedded bytes", func() { blob[1]++ }},
			{"a closure", func() { setGain(gain() + 1) }},
			{"a setter", func() { settings.SetLevel(tested) }},
			{"a getter's pointer", func() { *settings.Highest()++ }},
			{"an option", settings.WithLink(3)},
			{"each field", reconfigure},
			{"behind an interface", func() { Config.Shape.(*rectangle).w++ }},
			{"a shared element", func() { Config.All[3]++ }},
			{"a sentinel", func() { Config.Failure = io.EOF }},
		} {
			c.change()
			succeed(t, launchObserve(s, one, 1, out))
			if got, want := at(t, s, out, 0), read(1); got != want {
				t.Errorf("after %s: got %v, want %v", c.name, got, want)
			}
		}
		if got := read(1); got[7] != 5 || got[8]/100%10 != 7 {
			t.Errorf("the blank import has not set its variables: %v", got)
		}
	})
}

// sum reads another package's variables, as a kernel outside the tests does too.
//
//weft:kernel
func sum(_ gpu.Thread, out []int) { out[0] = settings.Sum(1) }

func TestATestsKernelSharesVariablesWithThePackages(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		out := alloc[int](t, s, 1)
		for level := range 2 {
			settings.SetLevel(level)
			succeed(t, launchSum(s, one, out))
			if got, want := at(t, s, out, 0), settings.Sum(1); got != want {
				t.Errorf("got %d, want %d", got, want)
			}
		}
	})
}

func TestEachLaunchSeesTheValueAtItsCall(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		var streams [3]*cuda.Stream
		for i := range streams {
			s, err := ctx.NewStream()
			succeed(t, err)
			defer s.Close()
			streams[i] = s
		}
		const launches = 60
		out := alloc[int](t, ctx.Stream(), 2*launches)
		for Step = range launches {
			succeed(t, launchRecord(streams[Step%3], one, 20_000*(3-Step%3), out.Slice(2*Step, 2*Step+2)))
		}
		for i := range launches {
			if got := at(t, ctx.Stream(), out, 2*i+1); got != i {
				t.Errorf("launch %d saw %d", i, got)
			}
		}
	})
}

func TestLaunchesOnManyGoroutinesShareOneCopy(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		out := alloc[int](t, ctx.Stream(), 16)
		for Step = 100; Step < 110; Step++ {
			var group sync.WaitGroup
			for i := range 8 {
				group.Go(func() {
					s, err := ctx.NewStream()
					if err == nil {
						err = errors.Join(launchRecord(s, one, 0, out.Slice(2*i, 2*i+2)), s.Close())
					}
					if err != nil {
						t.Error(err)
					}
				})
			}
			group.Wait()
			for i := range 8 {
				if got := at(t, ctx.Stream(), out, 2*i+1); got != Step {
					t.Errorf("goroutine %d saw %d, want %d", i, got, Step)
				}
			}
		}
	})
}

func TestAReplaySeesTheValueAtItsOwnLaunch(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		out, kept := alloc[int](t, s, 2), alloc[int](t, s, 10)
		Step = -1
		g, err := graph.Capture(ctx, func(s *cuda.Stream) error { return launchRecord(s, one, 10_000, out) })
		succeed(t, err)
		defer g.Close()
		exec, err := g.Instantiate()
		succeed(t, err)
		defer exec.Close()
		for Step = range 10 {
			succeed(t, exec.Launch(s))
			succeed(t, kept.Slice(Step, Step+1).Copy(s, out.Slice(1, 2)))
		}
		for i := range 10 {
			if got := at(t, s, kept, i); got != i {
				t.Errorf("replay %d saw %d", i, got)
			}
		}
	})
}

type circle struct{}

func (circle) area() int { return 3 }

func TestWhatCannotBeCarriedOverIsAnErrorThatNamesTheVariable(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		out := alloc[observation](t, s, 1)
		steps, shape := Config.Steps, Config.Shape
		for want, change := range map[string]func(){
			"holds the function":     func() { Config.Steps[0] = func(int) int { return 0 } },
			"holds a vartest.circle": func() { Config.Shape = circle{} },
		} {
			change()
			if err := launchObserve(s, one, 1, out); err == nil || !strings.Contains(err.Error(), "vartest.Config "+want) {
				t.Errorf("got the error %v, want one that says it %s", err, want)
			}
			Config.Steps, Config.Shape = steps, shape
			succeed(t, launchObserve(s, one, 1, out))
		}
	})
}

func TestAWriteThatMayReachAVariableIsChecked(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		out := alloc[int](t, s, 1)
		succeed(t, launchOverwrite(s, one, out))
		if got := at(t, s, out, 0); got != 7 {
			t.Errorf("got %d, want 7", got)
		}
		succeed(t, out.Fill(s, 1))
		succeed(t, launchOverwrite(s, one, out))
		// The CPU device runs the Go function, and so gives Go's result.
		if err := s.Sync(); ctx.Device().IsCPU() && (err != nil || Scratch[0] != 7) ||
			!ctx.Device().IsCPU() && (err == nil || !strings.Contains(err.Error(), "can't write to a package-level variable")) {
			t.Errorf("got the error %v, and Scratch is %v", err, Scratch)
		}
	})
}

func BenchmarkLaunch(b *testing.B) {
	ctx, err := cuda.Open()
	succeed(b, err)
	b.Cleanup(func() { succeed(b, ctx.Close()) })
	s := ctx.Stream()
	out := alloc[int](b, s, 2)
	for _, c := range []struct {
		name   string
		launch func() error
	}{
		{"constant", func() error { return launchConstants(s, one, out) }},
		{"unchanged", func() error { return launchRecord(s, one, 0, out) }},
		{"changed", func() error { Step++; return launchRecord(s, one, 0, out) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				succeed(b, c.launch())
			}
			succeed(b, s.Sync())
		})
	}
}

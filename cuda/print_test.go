package cuda_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// capture returns what f writes to a standard file.
func capture(t *testing.T, file **os.File, f func()) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "output")
	old, to := *file, try(os.Create(path)).must(t)
	func() {
		*file = to
		defer func() { *file = old }()
		f()
	}()
	ok(t, to.Close())
	return string(try(os.ReadFile(path)).must(t))
}

func TestOutputIsWrittenByTheNextWait(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := newStream(t, ctx)
		d := zeros[int](t, s, 1)
		event := try(ctx.NewEvent()).must(t)
		for name, wait := range map[string]func() error{
			"Sync":     s.Sync,
			"Done":     func() error { return <-s.Done() },
			"Download": func() error { return errorOf(d.At(s, 0)) },
			"event":    func() error { ok(t, event.Record(s)); return event.Sync() },
			"context":  ctx.Sync,
		} {
			equal(t, name, capture(t, &os.Stdout, func() {
				ok(t, launchGreet(s, one, 1, 2))
				ok(t, launchGreet(s, one, 2, 1))
				ok(t, wait())
			}), "1 says 0 0.0\n1 says 1 0.5\n2 says 0 0.0\n")
		}
		equal(t, "Close", capture(t, &os.Stdout, func() {
			ok(t, launchGreet(s, one, 3, 1))
			ok(t, ctx.Close())
		}), "3 says 0 0.0\n")
	})
}

func TestOutputOfManyLaunchesKeepsItsOrder(t *testing.T) {
	s := devicetest.GPU(t).Stream()
	var wantOut, wantErr strings.Builder
	var stdout string
	stderr := capture(t, &os.Stderr, func() {
		stdout = capture(t, &os.Stdout, func() {
			for i := range 600 {
				ok(t, launchGreet(s, one, i, 1))
				fmt.Fprintln(&wantOut, i, "says 0 0.0")
				if i < 30 {
					ok(t, launchGrumble(s, one, i))
					fmt.Fprintln(&wantErr, "grumble", i)
				}
			}
			ok(t, s.Sync())
		})
	})
	equal(t, "standard output", stdout, wantOut.String())
	equal(t, "standard error", stderr, wantErr.String())
}

func TestDroppedOutputIsNoted(t *testing.T) {
	s := devicetest.GPU(t, cuda.WithOutputSize(80)).Stream()
	for range 2 {
		var stdout string
		stderr := capture(t, &os.Stderr, func() {
			stdout = capture(t, &os.Stdout, func() {
				ok(t, launchGreet(s, one, 1, 10))
				ok(t, s.Sync())
			})
		})
		equal(t, "what fitted", stdout, "1 says 0 0.0\n1 says 1 0.5\n")
		wantText(t, fmt.Errorf("%s", stderr), "greet", "dropped", "WithOutputSize")
	}
}

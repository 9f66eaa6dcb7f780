package driver_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestParkedWaitersWakeWhenTheWorkEndsOrFails(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		for _, want := range []error{nil, cuda.ErrContextLost} {
			ctx, err := cuda.Open()
			ok(t, err)
			s, k := ctx.Stream(), kernel(nil)
			event, err := ctx.NewEvent()
			ok(t, err)
			ok(t, errors.Join(k.Launch(s, cuda.Fill(), args{}), event.Record(s)))
			d.SetBusy(true)

			results := make(chan error, 300)
			var started, cancelled sync.WaitGroup
			for range cap(results) / 3 {
				ok(t, k.Launch(s, cuda.Fill(), args{}))
				done := s.Done()
				for _, wait := range []func() error{s.Sync, event.Sync, func() error { return <-done }} {
					started.Add(1)
					go func() {
						started.Done()
						results <- wait()
					}()
				}
				cancelled.Go(func() {
					brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
					defer cancel()
					if err := s.Wait(brief); !errors.Is(err, context.DeadlineExceeded) {
						t.Errorf("a cancelled wait returned %v", err)
					}
				})
			}
			started.Wait()
			cancelled.Wait()
			if len(results) > 0 {
				t.Fatalf("a wait returned %v while the stream was busy", <-results)
			}
			if want != nil {
				d.Fail("cuEventQuery", 1, cu.CUDA_ERROR_LAUNCH_FAILED)
			} else {
				d.SetBusy(false)
			}
			for range cap(results) {
				if err := <-results; !errors.Is(err, want) {
					t.Fatalf("got %v, want %v", err, want)
				}
			}
			if err := ctx.Close(); !errors.Is(err, want) || len(d.Live()) > 0 || d.Misuses() > 0 {
				t.Errorf("Close returned %v and left %v, with %d misuses", err, d.Live(), d.Misuses())
			}
		}
	})
}

package driver_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

// attributesOf returns what the last launch had beside its shape.
func attributesOf(d *standin.Driver) string {
	_, rest, _ := strings.Cut(d.Last(), "shared 0")
	return strings.TrimSpace(rest)
}

func TestOnlyAKernelThatWaitsIsDependent(t *testing.T) {
	t.Parallel()
	flagged := func(text string) *cuda.Kernel[args] {
		return kernel(func(c *cudaimpl.Code) { c.Kernel.Uses, c.PTX = cudaimpl.Dependent, bundle.Plain(text) })
	}
	waits := strings.Replace(ptx, "ret;", "griddepcontrol.wait; ret;", 1)
	dependent, forOlderGPU := flagged(waits), flagged(ptx)
	unflagged := kernel(func(c *cudaimpl.Code) { c.PTX = bundle.Plain(waits) })
	for version, edges := range map[int]bool{12000: false, 12030: true} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			t.Parallel()
			standin.Run(t, standin.Config{Version: version, Arch: 90}, func(d *standin.Driver) {
				ctx, shape := open(t), cuda.Threads(1)
				for i, tt := range []struct {
					kernel *cuda.Kernel[args]
					shape  cuda.Shape
					want   string
				}{{dependent, shape, "dependent"}, {dependent, shape.Cooperative(), ""}, {forOlderGPU, shape, ""}, {unflagged, shape, ""}} {
					if ok(t, tt.kernel.Launch(ctx.Stream(), tt.shape, args{})); attributesOf(d) != tt.want {
						t.Errorf("launch %d is %q, want %q", i, d.Last(), tt.want)
					}
				}
				pair := func(second *cuda.Kernel[args]) *graph.Graph {
					g, err := graph.Capture(ctx, func(s *cuda.Stream) error {
						return errors.Join(unflagged.Launch(s, shape, args{}), second.Launch(s, shape, args{}))
					})
					ok(t, err)
					return g
				}
				x, err := pair(dependent).Instantiate()
				if ok(t, err); (d.Last() == "programmatic edge from 1 to 2") != edges {
					t.Errorf("the driver got %q", d.Last())
				}
				before := x.Raw()
				if ok(t, x.Update(pair(unflagged))); (x.Raw() != before) != edges {
					t.Errorf("instantiated again: %v, want %v", !edges, edges)
				}
			})
		})
	}
}

func persistenceProgram() (err error) {
	ctx, err := cuda.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ctx.Close()) }()
	x, err := cuda.Alloc[byte](ctx.Stream(), 1)
	if err == nil {
		_, err = cuda.Persist(x)
	}
	return err
}

func TestWindowsShareTheCacheAndGiveItBack(t *testing.T) {
	t.Parallel()
	standin.Run(t, standin.Config{Attributes: map[cu.CUdevice_attribute]int{
		cu.CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE: 600, cu.CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE: 400,
	}}, func(d *standin.Driver) {
		ok(t, persistenceProgram())
		failEachCall(t, d, persistenceProgram)

		k, first, second := kernel(nil), open(t), open(t) // which share the primary context
		wantLimit := func(want uint64) {
			t.Helper()
			var got uint64
			if ok(t, first.Do(func() error { return cu.CtxGetLimit(&got, cu.CU_LIMIT_PERSISTING_L2_CACHE_SIZE) })); got != want {
				t.Errorf("the limit is %d, want %d", got, want)
			}
		}
		ok(t, first.Do(func() error { return cu.CtxSetLimit(cu.CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 50) }))
		var all []*cuda.Persistence
		for _, tt := range []struct {
			ctx    *cuda.Context
			kept   int
			window string
		}{{first, 400, "window 400 at 1"}, {second, 200, "window 400 at 0.5"}, {first, 0, ""}} {
			s := tt.ctx.Stream()
			x, err := cuda.Alloc[int32](s, 1000)
			ok(t, err)
			p, err := cuda.Persist(x)
			ok(t, err)
			if ok(t, k.Launch(s, cuda.Threads(1).Persisting(p), args{x})); p.Bytes() != tt.kept || attributesOf(d) != tt.window {
				t.Errorf("%d bytes are kept for %q, want %d and %q", p.Bytes(), d.Last(), tt.kept, tt.window)
			}
			if ok(t, k.Launch(s, cuda.Threads(1), args{x})); attributesOf(d) != "" {
				t.Errorf("the next launch is %q", d.Last())
			}
			ok(t, s.Sync())
			all = append(all, p)
		}
		wantLimit(600)
		ok(t, all[0].Close())
		wantLimit(200)
		ok(t, all[1].Close())
		wantLimit(50)
	})
}

package driver_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
)

//weft:kernel block=32
func clusterWidth(t gpu.Thread, out []int32) {
	if t.Local().X == 0 {
		out[t.Block().X] = int32(t.ClusterSize().X)
	}
}

//weft:kernel block=32
func swapBlocks(t gpu.Thread, out, scratch []int32) {
	b := t.Block().X
	if t.Local().X == 0 {
		scratch[b] = 10 + int32(b)
	}
	t.SyncCluster()
	if t.Local().X == 0 {
		out[b] = scratch[b^1]
	}
}

func TestAGPUWithClustersLoadsPTXThatKnowsOfThem(t *testing.T) {
	for arch, want := range map[int]string{89: "PTX for 70", 100: "PTX for 90"} {
		t.Run(fmt.Sprint(arch), func(t *testing.T) {
			standin.Run(t, standin.Config{Arch: arch}, func(d *standin.Driver) {
				ctx := open(t)
				for _, load := range []func(*cuda.Context) (*cuda.Function, error){clusterWidthKernel().Function, swapBlocksKernel().Function} {
					f, err := load(ctx)
					ok(t, err)
					if got := d.Last(); got != want {
						t.Errorf("%s: loaded %s, want %s", f.Name(), got, want)
					}
				}
			})
		})
	}
}

//weft:kernel block=32
func fetchRows(t gpu.Thread, rows [][4]uint32) {
	own := &gpu.Shared[[32][4]uint32](t)[t.Local().X]
	gpu.CopyAsync(t, own, &rows[t.Local().X])
	t.CommitCopies()
	t.WaitCopies(0)
	rows[t.Local().X][0] = own[3]
}

//weft:kernel
func lesser(_ gpu.Thread, x []float64) { x[0] = min(x[1], x[2]) }

func TestAGPULoadsLaterPTXOnlyWhereTheCodeDiffers(t *testing.T) {
	for arch, want := range map[int][]string{75: {"PTX for 70", "PTX for 70"}, 90: {"PTX for 80", "PTX for 70"}} {
		t.Run(fmt.Sprint(arch), func(t *testing.T) {
			standin.Run(t, standin.Config{Arch: arch}, func(d *standin.Driver) {
				ctx := open(t)
				for i, load := range []func(*cuda.Context) (*cuda.Function, error){fetchRowsKernel().Function, lesserKernel().Function} {
					f, err := load(ctx)
					ok(t, err)
					if got := d.Last(); got != want[i] {
						t.Errorf("%s: loaded %s, want %s", f.Name(), got, want[i])
					}
				}
			})
		})
	}
}

func TestEmbeddedPTXRunsInClusters(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, shape := ctx.Stream(), cuda.Threads(4*32).Cluster(gpu.Dim{X: 2})
		all, err := cuda.Alloc[int32](s, 12)
		ok(t, err)
		err = launchClusterWidth(s, shape, all.Slice(0, 4))
		if errors.Is(err, errors.ErrUnsupported) && !hasClusters(t, ctx) {
			t.Skip(err)
		}
		ok(t, errors.Join(err, launchSwapBlocks(s, shape, all.Slice(4, 8), all.Slice(8, 12))))
		got := make([]int32, 8)
		ok(t, all.Slice(0, 8).Download(s, got))
		if want := []int32{2, 2, 2, 2, 11, 10, 13, 12}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func hasClusters(t *testing.T, ctx *cuda.Context) bool {
	p, err := ctx.Device().Properties()
	ok(t, err)
	return p.Clusters
}

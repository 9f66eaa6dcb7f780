package main

import (
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/nvrtc"
)

type point [3]float64

func (f float4) point() point { return point{float64(f.x), float64(f.y), float64(f.z)} }

// plain is the same simulation from rest, in Go and float64.
func plain(bodies []float4, steps int) (position, velocity []point) {
	for _, b := range bodies {
		position, velocity = append(position, b.point()), append(velocity, point{})
	}
	for range steps {
		for i, p := range position {
			for j, q := range position {
				square := softening * softening
				for c := range p {
					square += (q[c] - p[c]) * (q[c] - p[c])
				}
				for c := range p {
					velocity[i][c] += dt * float64(bodies[j].w) * (q[c] - p[c]) / (square * math.Sqrt(square))
				}
			}
		}
		for i, v := range velocity {
			for c := range v {
				position[i][c] += dt * v[c]
			}
		}
	}
	return position, velocity
}

func TestBodiesMoveAsInPlainGo(t *testing.T) {
	ctx := devicetest.GPU(t)
	testenv.NVRTC(t)
	const steps = 20
	for _, n := range []int{1, tile, 2*tile + 45} {
		position, velocity := cloud(n)
		wantPosition, wantVelocity := plain(position, steps)
		if _, err := simulate(ctx, position, velocity, steps, io.Discard); err != nil {
			t.Fatal(err)
		}
		for i := range n {
			p, v := position[i].point(), velocity[i].point()
			for c := range p {
				if near := math.Abs(p[c]-wantPosition[i][c]) < 2e-5 && math.Abs(v[c]-wantVelocity[i][c]) < 2e-5; !near {
					t.Fatalf("body %d of %d is at %v with velocity %v, want %v and %v", i, n, p, v, wantPosition[i], wantVelocity[i])
				}
			}
		}
	}
}

// The CPU device can't run this example, so the stand-in driver takes its launches.
func TestTheDefaultShapesFitASmallCard(t *testing.T) {
	standin.Run(t, standin.Config{Arch: 86, Missing: []string{"cuFuncGetParamInfo"}, Env: []string{"WEFT_LIMITS=rtx3050", "WEFT_CACHE=off"}}, func(d *standin.Driver) {
		testenv.NVRTC(t)
		position, velocity := cloud(defaultBodies)
		if _, err := simulate(devicetest.GPU(t), position, velocity, 1, io.Discard); err != nil || d.Launches() != 2 {
			t.Errorf("%d launches, %v", d.Launches(), err)
		}
	})
}

func TestCPUDeviceIsRefused(t *testing.T) {
	err := run(io.Discard, io.Discard, 10, 1, cuda.WithDevice(cuda.CPU()))
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "only on an NVIDIA GPU") {
		t.Errorf("got %v", err)
	}
}

func TestSourceCompiles(t *testing.T) {
	testenv.NVRTC(t)
	out, err := nvrtc.Compile(source, nvrtc.PTX(80))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{out.Names[kickName], "drift"} {
		if !strings.Contains(string(out.Code), ".entry "+name+"(") {
			t.Errorf("there is no kernel %q", name)
		}
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, tt := range [][2]int{{0, 1}, {1 << 31, 1}, {1, 0}} {
		if err := run(io.Discard, io.Discard, tt[0], tt[1]); err == nil || !strings.Contains(err.Error(), "there must be") {
			t.Errorf("%d bodies and %d steps: got %v", tt[0], tt[1], err)
		}
	}
}

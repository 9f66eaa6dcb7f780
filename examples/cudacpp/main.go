// Cudacpp runs the kernels of a CUDA C++ file, nbody.cu, from Go: a cloud of
// stars falls in on itself. It needs a GPU and NVRTC, and not nvcc or cgo.
//
//	go run ./examples/cudacpp
package main

import (
	"cmp"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/examples/internal/progress"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/nvrtc"
)

//go:embed nbody.cu
var text string

const (
	tile     = 128
	kickName = "kick<128>"

	dt, softening = 1.0 / 256, 0.05
)

// Naming an instance of a template makes it exist. An extern "C" kernel needs no entry.
var source = nvrtc.Source{Name: "nbody.cu", Text: text, Names: []string{kickName}}

// float4 has the layout of CUDA's.
type float4 struct{ x, y, z, w float32 }

// The kernels' parameters, in order. cuda.Bind checks their number and sizes.
type (
	kickArgs struct {
		Velocity, Position cuda.Slice[float4]
		N                  int32
		Dt, Softening      float32
	}
	driftArgs struct {
		Position, Velocity cuda.Slice[float4]
		N                  int32
		Dt                 float32
	}
)

func bind[Args any](m *cuda.Module, name string) (*cuda.Kernel[Args], error) {
	f, err := m.Function(name)
	if err != nil {
		return nil, err
	}
	return cuda.Bind[Args](f)
}

// simulate moves the bodies on by some steps, and returns the time that those took.
func simulate(ctx *cuda.Context, position, velocity []float4, steps int, bars io.Writer) (time.Duration, error) {
	m, err := ctx.Compile(source)
	if err != nil {
		return 0, err
	}
	defer m.Close()
	s := ctx.Stream()
	kick, err1 := bind[kickArgs](m, kickName)
	drift, err2 := bind[driftArgs](m, "drift")
	p, err3 := cuda.Upload(s, position)
	v, err4 := cuda.Upload(s, velocity)
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return 0, err
	}
	defer p.Close()
	defer v.Close()

	bar := progress.Start(bars, "simulating", steps)
	defer bar.Close()
	n, start := len(position), time.Now()
	shape := cuda.Blocks(gpu.Dim{X: (n + tile - 1) / tile}, gpu.Dim{X: tile})
	for step := 1; step <= steps; step++ {
		if err := cmp.Or(
			kick.Launch(s, shape, kickArgs{v, p.ReadOnly(), int32(n), dt, softening}),
			drift.Launch(s, shape, driftArgs{p, v.ReadOnly(), int32(n), dt})); err != nil {
			return 0, err
		}
		if step%8 == 0 { // without a wait, the bar would show what is queued, not what is done
			if err := s.Sync(); err != nil {
				return 0, err
			}
			bar.Set(step)
		}
	}
	err = cmp.Or(p.Download(s, position), v.Download(s, velocity))
	return time.Since(start), err
}

// cloud returns n bodies at rest, whose masses add up to 1.
func cloud(n int) (position, velocity []float4) {
	random := rand.New(rand.NewPCG(1, 2))
	place := func() float32 { return float32(random.NormFloat64() / 2) }
	for range n {
		position = append(position, float4{place(), place(), place(), 1 / float32(n)})
	}
	return position, make([]float4, n)
}

// radius is the root of the mean square distance from the origin.
func radius(position []float4) float64 {
	sum := 0.0
	for _, p := range position {
		sum += float64(p.x*p.x + p.y*p.y + p.z*p.z)
	}
	return math.Sqrt(sum / float64(len(position)))
}

func run(w, bars io.Writer, n, steps int, opts ...cuda.Option) error {
	const maxBodies = 1 << 24
	if n < 1 || n > maxBodies || steps < 1 {
		return fmt.Errorf("-n is %d and -steps is %d: there must be from 1 to %d bodies, and at least 1 step", n, steps, maxBodies)
	}
	ctx, err := cuda.Open(opts...)
	if err != nil {
		return err
	}
	defer ctx.Close()
	position, velocity := cloud(n)
	before := radius(position)
	took, err := simulate(ctx, position, velocity, steps, bars)
	if errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("CUDA C++ runs only on an NVIDIA GPU, and the device is %v: %w", ctx.Device(), err)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%v moved %d bodies by %d steps in %v: %.1f billion pairs a second\nthe cloud's radius went from %.3f to %.3f\n",
		ctx.Device(), n, steps, took.Round(time.Millisecond), float64(n)*float64(n)*float64(steps)/took.Seconds()/1e9, before, radius(position))
	return err
}

const defaultBodies = 1 << 16

func main() {
	log.SetFlags(0)
	n := flag.Int("n", defaultBodies, "the number of bodies")
	steps := flag.Int("steps", 256, "the number of steps, of 1/256 each")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	if err := run(os.Stdout, progress.Terminal(), *n, *steps); err != nil {
		log.Fatal(err)
	}
}

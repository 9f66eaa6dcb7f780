package main

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/examples/internal/progress"
	"github.com/weft-gpu/weft/examples/pathtracer/internal/trace"
	"github.com/weft-gpu/weft/gpu"
)

//go:generate go tool weft gen

// expose adds some samples to each pixel of the film. A scene holds slices, so
// it travels in parts.
//
//weft:kernel block=8x16
func expose(t gpu.Thread, film []trace.Vec, shapes []trace.Sphere, finishes []trace.Finish, sky trace.Sky, c trace.Camera, first, end int) {
	if p := t.Global(); p.X < c.Width && p.Y < c.Height {
		s, i := scene{Shapes: shapes, Finishes: finishes, Sky: sky}, p.Y*c.Width+p.X
		film[i] = film[i].Add(s.Light(c, p.X, p.Y, first, end))
	}
}

// pass is the samples that a launch takes of each pixel: enough to keep a GPU
// busy, and few enough to show progress.
const pass = 32

// render returns the sum of each pixel's samples, and the time that they took.
func render(ctx *cuda.Context, sc scene, c trace.Camera, samples int, bars io.Writer) ([]trace.Vec, time.Duration, error) {
	s := ctx.Stream()
	film, err1 := cuda.Alloc[trace.Vec](s, c.Width*c.Height)
	shapes, err2 := cuda.Upload(s, sc.Shapes)
	finishes, err3 := cuda.Upload(s, sc.Finishes)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, 0, err
	}
	defer film.Close()
	defer shapes.Close()
	defer finishes.Close()
	take := func(first, end int) error {
		return errors.Join(launchExpose(s, cuda.Threads(c.Width, c.Height), film, shapes, finishes, sc.Sky, c, first, end), s.Sync())
	}
	// The first launch loads the kernel, so one with no samples keeps that off the clock.
	if err := take(0, 0); err != nil {
		return nil, 0, err
	}

	bar := progress.Start(bars, "tracing", samples)
	defer bar.Close()
	sums, start := make([]trace.Vec, film.Len()), time.Now()
	for first := 0; first < samples; first += pass {
		if err := take(first, min(first+pass, samples)); err != nil {
			return nil, 0, err
		}
		bar.Set(first + pass)
	}
	err := film.Download(s, sums)
	return sums, time.Since(start), err
}

// renderPlain is render without Weft, on all cores.
func renderPlain(sc scene, c trace.Camera, samples int, bars io.Writer) ([]trace.Vec, time.Duration) {
	bar := progress.Start(bars, "tracing in plain Go", c.Height)
	defer bar.Close()
	sums, start := make([]trace.Vec, c.Width*c.Height), time.Now()
	var wg sync.WaitGroup
	var taken atomic.Int64
	for worker := range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for y := int(taken.Add(1)) - 1; y < c.Height; y = int(taken.Add(1)) - 1 {
				for x := range c.Width {
					sums[y*c.Width+x] = sc.Light(c, x, y, 0, samples)
				}
				if worker == 0 {
					bar.Set(y)
				}
			}
		})
	}
	wg.Wait()
	return sums, time.Since(start)
}

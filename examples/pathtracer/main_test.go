package main

import (
	"bytes"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/examples/pathtracer/internal/trace"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func apart(a, b trace.Vec) float64 { return math.Sqrt(float64(a.Sub(b).Dot(a.Sub(b)))) }

func TestFilmMatchesPlainGo(t *testing.T) {
	const samples = pass + 3
	sc, camera := stillLife(37, 19)
	want, _ := renderPlain(sc, camera, samples, io.Discard)
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		got, _, err := render(ctx, sc, camera, samples, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		// A GPU rounds differently, which now and then sends a path another way.
		strays := 0
		for i := range want {
			off := apart(got[i], want[i]) / samples
			if near := off < 0.5; !near {
				t.Fatalf("pixel %d has %v, want %v", i, got[i], want[i])
			}
			if off > 1e-3 {
				strays++
			}
		}
		if t.Logf("%d of %d pixels differ", strays, len(want)); strays > len(want)/10 {
			t.Fail()
		}
	})
}

// A lone ball has a colour that can be worked out by hand.
func TestOneBallFollowsPhysics(t *testing.T) {
	const samples = 256
	colour, white, back := vec(0.2, 0.5, 0.8), vec(1, 1, 1), vec(0, 0, 1)
	tests := []struct {
		name      string
		finish    trace.Finish
		sky       trace.Sky
		want      trace.Vec
		tolerance float64
	}{
		{"matte under an even sky", trace.Finish{Kind: trace.Matte, Colour: colour}, trace.Sky{Base: white}, colour, 1e-3},
		// The mean of cos⁶, weighted by cos, over a hemisphere is 2/8.
		{"matte facing the sun", trace.Finish{Kind: trace.Matte, Colour: white}, trace.Sky{Glow: white, Sun: back}, white.Scale(0.25), 0.03},
		{"a mirror facing the sun", trace.Finish{Kind: trace.Metal, Colour: colour}, trace.Sky{Glow: white, Sun: back}, colour, 0.01},
		{"black under a clear coat", trace.Finish{Kind: trace.Gloss}, trace.Sky{Base: white}, white.Scale(0.04), 0.02},
		// Two surfaces that each reflect r let (1-r)/(1+r) through.
		{"glass before the sun", trace.Finish{Kind: trace.Glass, Colour: white}, trace.Sky{Glow: white, Sun: back.Scale(-1)}, white.Scale(0.96 / 1.04), 0.03},
	}
	camera := trace.Camera{From: back.Scale(4), Zoom: 200, Width: 4, Height: 4}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		for _, tt := range tests {
			sc := scene{Shapes: []trace.Sphere{{Radius: 1}}, Finishes: []trace.Finish{tt.finish}, Sky: tt.sky}
			film, _, err := render(ctx, sc, camera, samples, io.Discard)
			if err != nil {
				t.Fatal(err)
			}
			var mean trace.Vec
			for _, sum := range film {
				mean = mean.Add(sum.Scale(1 / float32(samples*len(film))))
			}
			if near := apart(mean, tt.want) < tt.tolerance; !near {
				t.Errorf("%s is %v, want %v", tt.name, mean, tt.want)
			}
		}
	})
}

func TestPictureIsWritten(t *testing.T) {
	for _, device := range devicetest.Devices(t) {
		var said strings.Builder
		c := config{path: filepath.Join(t.TempDir(), "balls.png"), width: 20, height: 16, samples: 2, compare: true}
		if err := run(&said, io.Discard, c, cuda.WithDevice(device)); err != nil || !strings.Contains(said.String(), "speed-up") {
			t.Fatalf("%v printed %q, and returned %v", device, &said, err)
		}
		data, _ := os.ReadFile(c.path)
		img, err := png.Decode(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		// The top right corner is sky, away from the sun.
		if r, g, b, _ := img.At(19, 0).RGBA(); [3]uint32{r >> 8, g >> 8, b >> 8} != [3]uint32{173, 191, 218} {
			t.Errorf("%v drew a sky of %v", device, img.At(19, 0))
		}
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for want, c := range map[string]config{
		"0×4":           {width: 0, height: 4, samples: 1},
		"4×9000":        {width: 4, height: 9000, samples: 1},
		"-samples is 0": {width: 4, height: 4},
		"absent":        {width: 4, height: 4, samples: 1, path: filepath.Join(t.TempDir(), "absent", "balls.png")},
	} {
		if err := run(io.Discard, io.Discard, c, cuda.WithDevice(cuda.CPU())); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

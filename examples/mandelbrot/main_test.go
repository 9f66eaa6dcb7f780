package main

import (
	"bytes"
	"image/color"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestPictureMatchesPlainGo(t *testing.T) {
	v := view{width: 101, height: 67, centre: -0.6, span: 4.2, limit: 50}
	for _, device := range devicetest.Devices(t) {
		t.Run(devicetest.Name(device), func(t *testing.T) {
			var said strings.Builder
			path := filepath.Join(t.TempDir(), "set.png")
			if err := run(&said, path, v, cuda.WithDevice(device)); err != nil {
				t.Fatal(err)
			}
			if !strings.HasPrefix(said.String(), device.String()+" drew "+path+", 101×67, in ") {
				t.Errorf("printed %q", &said)
			}
			data, _ := os.ReadFile(path)
			img, err := png.Decode(bytes.NewReader(data))
			if err != nil {
				t.Fatal(err)
			}

			// A GPU rounds differently, which may move a channel by one.
			far := func(a, b uint8) bool { return max(a, b)-min(a, b) > 1 }
			inside := 0
			for i := range v.width * v.height {
				x, y := i%v.width, i/v.width
				got, want := color.RGBAModel.Convert(img.At(x, y)).(color.RGBA), v.pixel(x, y)
				if far(got.R, want.R) || far(got.G, want.G) || far(got.B, want.B) || got.A != 255 {
					t.Fatalf("pixel %d, %d is %v, want %v", x, y, got, want)
				}
				if got == (color.RGBA{A: 255}) {
					inside++
				}
			}
			// The set's area is about 1.51, and 50 iterations overstate it a little.
			step := v.span / float64(v.width)
			if area := float64(inside) * step * step; area < 1.5 || area > 1.7 {
				t.Errorf("the black area is %.2f", area)
			}
		})
	}
}

func TestBadSizeIsRefused(t *testing.T) {
	if err := run(io.Discard, "unused.png", view{width: -4, height: -4}); err == nil || !strings.Contains(err.Error(), "-4×-4") {
		t.Errorf("got %v", err)
	}
}

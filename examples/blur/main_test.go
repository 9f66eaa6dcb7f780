package main

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func noise(img draw.Image) image.Image {
	random, b := rand.New(rand.NewPCG(1, 2)), img.Bounds()
	channel := func() uint16 { return uint16(random.Uint32()) }
	for i := range b.Dx() * b.Dy() {
		img.Set(b.Min.X+i%b.Dx(), b.Min.Y+i/b.Dx(), color.NRGBA64{R: channel(), G: channel(), B: channel(), A: channel()})
	}
	return img
}

func channels(c color.Color) [4]float64 {
	r, g, b, a := c.RGBA()
	return [4]float64{float64(r) / 257, float64(g) / 257, float64(b) / 257, float64(a) / 257}
}

// expectBlur compares got with the definition: one sum over a square, with no
// passes, tiles or paired taps.
func expectBlur(t *testing.T, got, src image.Image, sigma float64) {
	t.Helper()
	b, reach := src.Bounds(), int(math.Ceil(3*sigma))
	if got.Bounds() != b {
		t.Fatalf("the bounds are %v, want %v", got.Bounds(), b)
	}
	for i := range b.Dx() * b.Dy() {
		x, y := b.Min.X+i%b.Dx(), b.Min.Y+i/b.Dx()
		var sum [4]float64
		total := 0.0
		for dy := -reach; dy <= reach; dy++ {
			for dx := -reach; dx <= reach; dx++ {
				weight := math.Exp(-float64(dx*dx+dy*dy) / (2 * sigma * sigma))
				total += weight
				for c, v := range channels(src.At(min(max(x+dx, b.Min.X), b.Max.X-1), min(max(y+dy, b.Min.Y), b.Max.Y-1))) {
					sum[c] += weight * v
				}
			}
		}
		// A filter's weights have 8 bits, and so may the result.
		for c, v := range channels(got.At(x, y)) {
			if near := math.Abs(v-sum[c]/total) < 2; !near {
				t.Fatalf("channel %d of pixel %d, %d is %.2f of 255, want %.2f", c, x, y, v, sum[c]/total)
			}
		}
	}
}

func TestFilesOfEachColourModel(t *testing.T) {
	r := image.Rect(0, 0, 21, 13)
	asJPEG := func(w io.Writer, img image.Image) error { return jpeg.Encode(w, img, nil) }
	tests := []struct {
		name   string
		img    draw.Image
		encode func(io.Writer, image.Image) error
		deep   bool
	}{
		{"grey.png", image.NewGray(r), png.Encode, false},
		{"grey16.png", image.NewGray16(r), png.Encode, true},
		{"alpha.png", image.NewNRGBA(r), png.Encode, false},
		{"alpha16.png", image.NewNRGBA64(r), png.Encode, true},
		{"palette.png", image.NewPaletted(r, palette.Plan9), png.Encode, false},
		{"grey.jpg", image.NewGray(r), asJPEG, false},
		{"colour.jpg", image.NewRGBA(r), asJPEG, false},
	}
	for _, device := range devicetest.Devices(t) {
		for _, tt := range tests {
			t.Run(devicetest.Name(device)+"/"+tt.name, func(t *testing.T) {
				var file bytes.Buffer
				if err := tt.encode(&file, noise(tt.img)); err != nil {
					t.Fatal(err)
				}
				c := config{in: write(t, tt.name, file.Bytes()), out: filepath.Join(t.TempDir(), "out.png"), sigma: 1.2, tile: 16}
				if err := run(io.Discard, io.Discard, c, cuda.WithDevice(device)); err != nil {
					t.Fatal(err)
				}
				src, _, err := image.Decode(&file)
				if err != nil {
					t.Fatal(err)
				}
				got, err := read(c.out)
				if err != nil {
					t.Fatal(err)
				}
				expectBlur(t, got, src, c.sigma)
				if m := got.ColorModel(); (m == color.RGBA64Model || m == color.NRGBA64Model) != tt.deep {
					t.Errorf("the result is a %T", got)
				}
			})
		}
	}
}

func TestSizesAndTiles(t *testing.T) {
	tests := []struct {
		name  string
		img   draw.Image
		sigma float64
		tile  int
	}{
		{"one pixel", image.NewNRGBA(image.Rect(0, 0, 1, 1)), 2, 8},
		{"one row", image.NewNRGBA(image.Rect(0, 0, 70, 1)), 1, 32},
		{"one column", image.NewNRGBA(image.Rect(0, 0, 1, 70)), 1, 32},
		{"tiles smaller than the blur", image.NewNRGBA(image.Rect(0, 0, 11, 10)), 2.5, 3},
		{"many blocks, off the origin, in CMYK", image.NewCMYK(image.Rect(-5, 7, 70, 48)), 0.6, 40},
		{"next to no blur", image.NewNRGBA(image.Rect(0, 0, 5, 5)), 1e-9, 8},
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		for _, tt := range tests {
			t.Run(tt.name, func(t *testing.T) {
				src := noise(tt.img).(image.RGBA64Image)
				got, err := blur(ctx, src, tt.sigma, tt.tile, io.Discard)
				if err != nil {
					t.Fatal(err)
				}
				expectBlur(t, got, src, tt.sigma)
			})
		}
	})
}

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBadInputIsRefused(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, noise(image.NewGray(image.Rect(0, 0, 9, 9)))); err != nil {
		t.Fatal(err)
	}
	huge := bytes.Clone(file.Bytes())
	binary.BigEndian.PutUint64(huge[16:], 1e8<<32+1e8) // the width and height
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	good, out := write(t, "good.png", file.Bytes()), filepath.Join(t.TempDir(), "out.png")
	for want, c := range map[string]config{
		"-sigma is 0":                    {in: good, out: out},
		"-sigma is NaN":                  {in: good, out: out, sigma: math.NaN()},
		"must end in .png":               {in: good, out: out + ".jpg", sigma: 1},
		"would replace":                  {in: good, out: good, sigma: 1},
		"can't be read as a PNG or JPEG": {in: write(t, "text.png", []byte("hello")), out: out, sigma: 1},
		"can't be decoded":               {in: write(t, "short.png", file.Bytes()[:60]), out: out, sigma: 1},
		"is 100000000×100000000":         {in: write(t, "huge.png", huge), out: out, sigma: 1},
	} {
		if err := run(io.Discard, io.Discard, c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

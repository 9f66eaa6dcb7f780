// Blur applies a Gaussian blur to a PNG or JPEG file, and writes a PNG. It
// samples through textures, and replays a captured graph for each tile.
//
//	go run ./examples/blur -sigma 4 -o soft.png photo.jpg
//
// It turns a photo upright as its EXIF orientation says. It blurs the values as
// they are stored, and keeps no metadata, such as a colour profile.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"image"
	_ "image/jpeg"
	"image/png"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/examples/internal/progress"
)

type config struct {
	in, out string
	sigma   float64
	tile    int
}

// read decodes a picture and turns it upright, unless its header claims more than memory can hold.
func read(path string) (image.RGBA64Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var seen bytes.Buffer // since a pipe can't be read twice
	size, format, err := image.DecodeConfig(io.TeeReader(file, &seen))
	if err != nil {
		return nil, fmt.Errorf("%s can't be read as a PNG or JPEG: %w", path, err)
	}
	const bytesPerPixel = 32 // at most, for the file, the decoder, its picture and the result
	if most := cuda.CPU().Memory() / bytesPerPixel; size.Width < 1 || size.Height < 1 || size.Width > most/size.Height {
		return nil, fmt.Errorf("%s is %d×%d, and this machine's memory holds from 1 to %d pixels", path, size.Width, size.Height, most)
	}
	img, _, err := image.Decode(io.MultiReader(bytes.NewReader(seen.Bytes()), io.TeeReader(file, &seen)))
	if err != nil {
		return nil, fmt.Errorf("%s can't be decoded: %w", path, err)
	}
	stored := img.(image.RGBA64Image) // as each of the standard library's is
	return turnUpright(stored, orientation(bytes.NewReader(seen.Bytes()), format)), nil
}

func run(w, bars io.Writer, c config, opts ...cuda.Option) error {
	const maxSigma = 200
	if inRange := 0 < c.sigma && c.sigma <= maxSigma; !inRange {
		return fmt.Errorf("-sigma is %g, and must be above 0 and at most %d", c.sigma, maxSigma)
	}
	if ext := strings.ToLower(filepath.Ext(c.out)); ext != ".png" {
		return fmt.Errorf("the result is a PNG, so the name %s must end in .png", c.out)
	}
	before, err1 := os.Stat(c.in)
	after, err2 := os.Stat(c.out)
	if err1 == nil && err2 == nil && os.SameFile(before, after) {
		return fmt.Errorf("the result would replace %s: give another name with -o", c.in)
	}
	src, err := read(c.in)
	if err != nil {
		return err
	}
	ctx, err := cuda.Open(opts...)
	if err != nil {
		return err
	}
	defer ctx.Close()
	start := time.Now()
	dst, err := blur(ctx, src, c.sigma, c.tile, bars)
	if err != nil {
		return err
	}
	took := time.Since(start)
	file, err := os.Create(c.out)
	if err != nil {
		return err
	}
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	if err := errors.Join(encoder.Encode(file, dst), file.Close()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%v blurred %s, %d×%d, into %s in %v\n", ctx.Device(), c.in, src.Bounds().Dx(), src.Bounds().Dy(), c.out, took.Round(time.Millisecond))
	return err
}

func main() {
	log.SetFlags(0)
	c := config{tile: 1024}
	flag.StringVar(&c.out, "o", "blurred.png", "the `file` to write")
	flag.Float64Var(&c.sigma, "sigma", 3, "the blur's standard deviation, in pixels")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: blur [-sigma pixels] [-o file.png] picture")
	}
	c.in = flag.Arg(0)
	if err := run(os.Stdout, progress.Terminal(), c); err != nil {
		log.Fatal(err)
	}
}

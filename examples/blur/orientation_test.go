package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// exif is a TIFF header and one directory, whose only tag is the orientation.
func exif(order binary.AppendByteOrder, orientation uint16) []byte {
	b := []byte("II")
	if order == binary.BigEndian {
		b = []byte("MM")
	}
	b = order.AppendUint32(order.AppendUint16(b, 42), 8)
	b = order.AppendUint16(order.AppendUint16(order.AppendUint16(b, 1), 0x112), 3)
	b = order.AppendUint16(order.AppendUint32(b, 1), orientation)
	return append(b, make([]byte, 6)...)
}

func TestPicturesComeOutUpright(t *testing.T) {
	// Each square of "abc def" has its letter's grey.
	const side, step = 8, 40
	stored := image.NewGray(image.Rect(0, 0, 3*side, 2*side))
	for i := range stored.Pix {
		stored.Pix[i] = uint8(step * (i/stored.Stride/side*3 + i%stored.Stride/side))
	}
	var asJPEG, asPNG bytes.Buffer
	if err := errors.Join(jpeg.Encode(&asJPEG, stored, nil), png.Encode(&asPNG, stored)); err != nil {
		t.Fatal(err)
	}
	app1 := func(data string) []byte {
		return append(binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(2+len(data))), data...)
	}
	xmp := app1("http://ns.adobe.com/xap/1.0/\x00<x/>")
	for orientation, want := range []string{
		"abc def", "abc def", "cba fed", "fed cba", "def abc", "ad be cf", "da eb fc", "fc eb da", "cf be ad", "abc def",
	} {
		little, big := exif(binary.LittleEndian, uint16(orientation)), exif(binary.BigEndian, uint16(orientation))
		chunk := append([]byte("eXIf"), big...)
		chunk = binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(big))), chunk...), crc32.ChecksumIEEE(chunk))
		const afterSOI, afterIHDR = 2, 33
		j, p := asJPEG.Bytes(), asPNG.Bytes()
		for name, file := range map[string][]byte{
			"little.jpg": slices.Concat(j[:afterSOI], app1("Exif\x00\x00"+string(little)), j[afterSOI:]),
			"xmp.jpg":    slices.Concat(j[:afterSOI], xmp, app1("Exif\x00\x00"+string(big)), j[afterSOI:]),
			"big.png":    slices.Concat(p[:afterIHDR], chunk, p[afterIHDR:]),
		} {
			c := config{in: write(t, name, file), out: filepath.Join(t.TempDir(), "out.png"), sigma: 0.5, tile: 32}
			if err := run(io.Discard, io.Discard, c); err != nil {
				t.Fatal(err)
			}
			img, err := read(c.out)
			if err != nil {
				t.Fatal(err)
			}
			rows := make([]string, img.Bounds().Dy()/side)
			for y := range rows {
				for x := range img.Bounds().Dx() / side {
					rows[y] += string('a' + rune(img.RGBA64At(x*side+side/2, y*side+side/2).R>>8+step/2)/step)
				}
			}
			if got := strings.Join(rows, " "); got != want {
				t.Errorf("%s with orientation %d: got %q, want %q", name, orientation, got, want)
			}
		}
	}
}

package nvrtc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/weft-gpu/weft/internal/bom"
)

// The limits on what [Input.Contents] and [Link] read.
const (
	// maxInputBytes is the size of the largest input.
	maxInputBytes = 1<<31 - 1
	// maxImages is the most images that one input may hold.
	maxImages = 1 << 16
)

// Image describes one piece of device code in an [Input].
type Image struct {
	// Target is the code's format and architecture. Outside a fatbin, LTO-IR
	// shows no architecture, and a cubin no variant.
	Target Target
	// Size is the bytes that the image takes in the input.
	Size       int
	Compressed bool
	// Member is the file that holds the image, if the input is a library.
	Member string
}

// Contents lists the device code in the input. It needs none of NVIDIA's
// libraries. Input that is cut short, or is not in its format, is an error.
func (in Input) Contents() ([]Image, error) {
	images, err := in.images()
	if err != nil {
		return nil, fmt.Errorf("nvrtc: %s: %w", in.Name, err)
	}
	return images, nil
}

func (in Input) images() ([]Image, error) {
	if len(in.Data) > maxInputBytes {
		return nil, fmt.Errorf("%d bytes exceed the limit of %d", len(in.Data), maxInputBytes)
	}
	var (
		l   lister
		err error
	)
	switch in.Format {
	case FormatPTX:
		err = l.ptx(in.Data)
	case FormatCubin:
		err = l.cubin(in.Data)
	case FormatLTOIR:
		err = l.ltoir(in.Data)
	case FormatFatbin:
		err = l.fatbins(in.Data)
	case FormatObject:
		err = l.object(in.Data)
	case FormatLibrary:
		err = l.library(in.Data)
	default:
		return nil, fmt.Errorf("it must be compiled code, not %v", in.Format)
	}
	if err != nil {
		return nil, fmt.Errorf("not a valid %v: %w", in.Format, err)
	}
	return l.images, nil
}

// lister gathers images from nested containers.
type lister struct {
	images []Image
	member string
}

func (l *lister) add(target Target, size int, compressed bool) error {
	if len(l.images) == maxImages {
		return fmt.Errorf("it holds more than the limit of %d images", maxImages)
	}
	l.images = append(l.images, Image{Target: target, Size: size, Compressed: compressed, Member: l.member})
	return nil
}

var (
	le = binary.LittleEndian

	errShort = errors.New("it is cut short")
	errMagic = errors.New("it starts with the wrong bytes")
)

// span returns size bytes of data from offset, whatever the two values are.
func span(data []byte, offset, size uint64) ([]byte, error) {
	if n := uint64(len(data)); offset > n || size > n-offset {
		return nil, errShort
	}
	return data[offset : offset+size], nil
}

func (l *lister) ptx(data []byte) error {
	text, err := bom.Trim(data)
	if err != nil {
		return fmt.Errorf("it %w", err)
	}
	m := regexp.MustCompile(`(?m)^\s*\.target\s+(?:sm|compute)_(\d{2,4})([af]?)\b`).FindSubmatch(text)
	if m == nil {
		return errors.New("it has no .target line")
	}
	arch, _ := strconv.Atoi(string(m[1]))
	return l.add(Target{FormatPTX, arch, string(m[2])}, len(data), false)
}

func (l *lister) ltoir(data []byte) error {
	const wrapped, bitcode = "\xed\x43\x4e\x7f", "BC\xc0\xde"
	if !bytes.HasPrefix(data, []byte(wrapped)) && !bytes.HasPrefix(data, []byte(bitcode)) {
		return errMagic
	}
	return l.add(Target{Format: FormatLTOIR}, len(data), false)
}

func (l *lister) cubin(data []byte) error {
	const machineCUDA = 190
	if _, err := elfSections(data); err != nil {
		return err
	}
	if le.Uint16(data[18:]) != machineCUDA {
		return errors.New("it is code for the host")
	}
	arch := data[48]
	if abiVersion := data[8]; abiVersion >= 8 {
		arch = data[49]
	}
	return l.add(Cubin(int(arch)), len(data), false)
}

// The layout of a fatbin, which NVIDIA doesn't document. The tests hold it to
// the output of fatbinary.
const (
	fatbinMagic       = 0xba55ed50
	fatbinHeaderBytes = 16
	imageHeaderBytes  = 64

	flagLZ4      = 1 << 13
	flagZstd     = 1 << 15
	flagSpecific = 1 << 20
	flagFamily   = 1 << 21
)

var imageKinds = map[uint16]Format{1: FormatPTX, 2: FormatCubin, 8: FormatLTOIR}

// fatbins reads one or more fatbins, between which a linker may have put zeros.
func (l *lister) fatbins(data []byte) error {
	for {
		if len(data) < fatbinHeaderBytes {
			return errShort
		}
		header := uint64(le.Uint16(data[6:]))
		if le.Uint32(data) != fatbinMagic || header < fatbinHeaderBytes {
			return errMagic
		}
		body, err := span(data, header, le.Uint64(data[8:]))
		if err != nil {
			return err
		}
		if err := l.fatbinImages(body); err != nil {
			return err
		}
		if data = bytes.TrimLeft(data[int(header)+len(body):], "\x00"); len(data) == 0 {
			return nil
		}
	}
}

func (l *lister) fatbinImages(body []byte) error {
	for len(body) > 0 {
		if len(body) < imageHeaderBytes {
			return errShort
		}
		header := uint64(le.Uint32(body[4:]))
		if header < imageHeaderBytes {
			return fmt.Errorf("an image has a header of %d bytes", header)
		}
		code, err := span(body, header, le.Uint64(body[8:]))
		if err != nil {
			return err
		}
		target := Target{Format: imageKinds[le.Uint16(body)], Arch: int(le.Uint32(body[28:]))}
		flags := le.Uint64(body[40:])
		switch {
		case flags&flagSpecific != 0:
			target.Variant = "a"
		case flags&flagFamily != 0:
			target.Variant = "f"
		}
		if target.Format != 0 {
			if err := l.add(target, len(code), flags&(flagLZ4|flagZstd) != 0); err != nil {
				return err
			}
		}
		body = body[int(header)+len(code):]
	}
	return nil
}

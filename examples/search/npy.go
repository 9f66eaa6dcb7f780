package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/weft-gpu/weft/gpu"
)

// npyHeader leaves r at the first element. Package npy believes a header's length,
// and panics at some that are malformed.
func npyHeader(r *bufio.Reader, size int) (h npy.Header, rest int, err error) {
	head, _ := r.Peek(12)
	if len(head) < 12 || [6]byte(head) != npy.Magic {
		return h, 0, errors.New("it does not start as a .npy file does")
	}
	start, length := 10, int(binary.LittleEndian.Uint16(head[8:]))
	if head[6] > 1 {
		start, length = 12, int(binary.LittleEndian.Uint32(head[8:]))
	}
	if start+length > min(size, 1<<17) {
		return h, 0, fmt.Errorf("its header claims %d bytes, which is too long for a file of vectors of %d bytes", length, size)
	}
	raw := make([]byte, start+length)
	if _, err := io.ReadFull(r, raw); err != nil {
		return h, 0, err
	}
	switch version := raw[6]; version {
	case 1, 2:
	case 3: // which differs from 2 only in the encoding of a field's name
		raw[6] = 2
	default:
		return h, 0, fmt.Errorf("its format is version %d, and only 1 to 3 are known", version)
	}
	defer func() {
		if recover() != nil {
			err = errors.New("npy: invalid dictionary format")
		}
		if err != nil {
			err = fmt.Errorf("its header is not as numpy.save writes one: %.200q: %w", raw[start:], err)
		}
	}()
	reader, err := npy.NewReader(bytes.NewReader(raw))
	if err != nil {
		return h, 0, err
	}
	return reader.Header, size - len(raw), nil
}

func npyLayout(r *bufio.Reader, size int) (layout, error) {
	h, rest, err := npyHeader(r, size)
	if err != nil {
		return layout{}, err
	}
	e, known := npyElement(strings.Trim(h.Descr.Type, `'"`))
	shape := h.Descr.Shape
	switch {
	case !known:
		return layout{}, fmt.Errorf("the array must hold floats or integers of up to 64 bits, and its type is %.200s", h.Descr.Type)
	case len(shape) != 2:
		return layout{}, fmt.Errorf("the array must have two axes, with a vector in each row, and has %d", len(shape))
	}
	// In floats the product can't wrap.
	if want := float64(shape[0]) * float64(shape[1]) * float64(e.width); want != float64(rest) {
		return layout{}, fmt.Errorf("its header promises %d×%d values in %.0f bytes, and %d bytes follow", shape[0], shape[1], want, rest)
	}
	return layout{n: shape[0], dim: shape[1], element: e, byColumns: h.Descr.Fortran}, nil
}

// npyElement decodes a type of numbers. Package npy would read float16 only as a
// whole array, and gets its denormals wrong.
func npyElement(descr string) (e element, known bool) {
	var order binary.ByteOrder = binary.LittleEndian
	if strings.HasPrefix(descr, ">") {
		order = binary.BigEndian
	}
	e, known = map[string]element{
		"u1": {1, func(b []byte) float64 { return float64(b[0]) }},
		"i1": {1, func(b []byte) float64 { return float64(int8(b[0])) }},
		"u2": {2, func(b []byte) float64 { return float64(order.Uint16(b)) }},
		"i2": {2, func(b []byte) float64 { return float64(int16(order.Uint16(b))) }},
		"u4": {4, func(b []byte) float64 { return float64(order.Uint32(b)) }},
		"i4": {4, func(b []byte) float64 { return float64(int32(order.Uint32(b))) }},
		"u8": {8, func(b []byte) float64 { return float64(order.Uint64(b)) }},
		"i8": {8, func(b []byte) float64 { return float64(int64(order.Uint64(b))) }},
		"f2": {2, func(b []byte) float64 { return float64(gpu.Float16FromBits(order.Uint16(b)).Float32()) }},
		"f4": {4, func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) }},
		"f8": {8, func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) }},
	}[strings.TrimLeft(descr, "<>|=")]
	return e, known
}

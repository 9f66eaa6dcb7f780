package abi

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Site is a place in Go source that panics or prints. The device sends only
// the arguments, and the host formats them, so that the text is Go's own.
type Site = struct {
	// File is the package's import path, a slash, and the file's base name.
	File string
	Line int
	Kind SiteKind
	// Format is for package fmt.
	Format string
	// Args has one letter for each argument; see the Arg constants.
	Args string
}

// SiteKind says where a site's text goes.
type SiteKind uint8

const (
	PanicSite  SiteKind = iota // the message of a PanicError
	PrintfSite                 // standard output
	StderrSite                 // standard error, for print and println
)

// The letters of Site.Args. An argument takes one word of payload, with
// integers extended and floats as their bits, except that a complex number
// takes two, and a string takes its length and then its bytes, padded to a word.
const (
	ArgBool       = 't'
	ArgInt        = 'i'
	ArgInt8       = 'b'
	ArgInt16      = 'h'
	ArgInt32      = 'w'
	ArgInt64      = 'l'
	ArgUint       = 'I'
	ArgUint8      = 'B'
	ArgUint16     = 'H'
	ArgUint32     = 'W'
	ArgUint64     = 'L'
	ArgUintptr    = 'P'
	ArgFloat32    = 'f'
	ArgFloat64    = 'd'
	ArgComplex64  = 'F'
	ArgComplex128 = 'D'
	ArgString     = 's'
	// ArgSite is the index of another site, which is shown as its file and line.
	ArgSite = '@'
)

// cutString marks the length of a string that didn't fit in a Fault. The low byte
// counts the bytes that follow, and the bits between count those left out.
const cutString = 1 << 63

// Text formats the payload of a site's record. It accepts any payload, and shows what is missing
// from it as an ellipsis. As a method it would show through package cudaimpl.
func Text(sites []Site, index int, payload []uint64) string {
	s := &sites[index]
	r := payloadReader{words: payload, sites: sites}
	args := make([]any, len(s.Args))
	for i := range args {
		if args[i] = r.arg(s.Args[i]); r.exhausted {
			args[i] = missing{}
		}
	}
	text := fmt.Sprintf(s.Format, args...)
	switch {
	case r.exhausted:
		return text + " (cut short: too many values)"
	case r.cutBytes > 0:
		return fmt.Sprintf("%s (cut short by %d bytes)", text, r.cutBytes)
	}
	return text
}

// missing stands for an argument that found no room, under any verb.
type missing struct{}

func (missing) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "…") }

type payloadReader struct {
	words     []uint64
	sites     []Site
	exhausted bool
	cutBytes  uint64
}

func (r *payloadReader) word() uint64 {
	if len(r.words) == 0 {
		r.exhausted = true
		return 0
	}
	w := r.words[0]
	r.words = r.words[1:]
	return w
}

func (r *payloadReader) float32() float32 { return math.Float32frombits(uint32(r.word())) }
func (r *payloadReader) float64() float64 { return math.Float64frombits(r.word()) }

func (r *payloadReader) string() string {
	n, ellipsis := r.word(), ""
	if n&cutString != 0 {
		r.cutBytes += n &^ cutString >> 8
		n, ellipsis = n&0xff, "…"
	}
	n = min(n, 8*uint64(len(r.words)))
	text := make([]byte, 0, n+7)
	for uint64(len(text)) < n {
		text = binary.LittleEndian.AppendUint64(text, r.word())
	}
	return string(text[:n]) + ellipsis
}

func (r *payloadReader) arg(letter byte) any {
	switch letter {
	case ArgBool:
		return r.word() != 0
	case ArgInt:
		return int(r.word())
	case ArgInt8:
		return int8(r.word())
	case ArgInt16:
		return int16(r.word())
	case ArgInt32:
		return int32(r.word())
	case ArgInt64:
		return int64(r.word())
	case ArgUint:
		return uint(r.word())
	case ArgUint8:
		return uint8(r.word())
	case ArgUint16:
		return uint16(r.word())
	case ArgUint32:
		return uint32(r.word())
	case ArgUintptr:
		return uintptr(r.word())
	case ArgFloat32:
		return r.float32()
	case ArgFloat64:
		return r.float64()
	case ArgComplex64:
		return complex(r.float32(), r.float32())
	case ArgComplex128:
		return complex(r.float64(), r.float64())
	case ArgString:
		return r.string()
	case ArgSite:
		if i := r.word(); i < uint64(len(r.sites)) {
			return fmt.Sprintf("%s:%d", r.sites[i].File, r.sites[i].Line)
		}
		return missing{}
	default:
		return r.word()
	}
}

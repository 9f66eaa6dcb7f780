package ipc

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"math"
	"reflect"
	"slices"
	"testing"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
)

var sample = Handle{body{
	Kind: sliceKind, ReadOnly: 1, ElemKind: uint8(reflect.Float32), Process: [16]byte{0xaa}, Device: [16]byte{0xbb, 15: 0xcc},
	Offset: 0x100, Len: 0x203, ElemSize: 4, Driver: [64]byte{0xdd, 63: 0xee},
}}

// resum makes the checksum right again.
func resum(data []byte) []byte {
	n := len(data) - checksumSize
	return binary.LittleEndian.AppendUint32(slices.Clone(data[:n]), crc32.ChecksumIEEE(data[:n]))
}

// Programs that were built apart must agree, so a change here needs a new version.
func TestTheFormatStaysAsItIs(t *testing.T) {
	zeros := func(n int) string { return hex.EncodeToString(make([]byte, n)) }
	want := resum(Try(hex.DecodeString("5745465449504300" + "0100" + "8b00" + "01010d" + "aa" + zeros(15) + "bb" + zeros(14) + "cc" +
		"0001" + zeros(6) + "0302" + zeros(6) + "04" + zeros(7) + "dd" + zeros(62) + "ee" + zeros(4))).Must(t))
	Same(t, "values", Try(sample.MarshalBinary()).Must(t), want)
	var fromBytes, fromText Handle
	OK(t, fromBytes.UnmarshalBinary(want))
	OK(t, fromText.UnmarshalText(Try(sample.MarshalText()).Must(t)))
	Same(t, "values", []Handle{fromBytes, fromText}, []Handle{sample, sample})
	if got, want := sample.String(), "ipc.Handle(515 of 4-byte float32 on GPU-bb000000-0000-0000-0000-0000000000cc)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEveryCutAndEveryFlippedBitIsRefused(t *testing.T) {
	data, text := Try(sample.MarshalBinary()).Must(t), Try(sample.MarshalText()).Must(t)
	var h Handle
	for n := range data {
		WantError(t, h.UnmarshalBinary(data[:n]), ErrBadHandle, "cut short")
	}
	for n := range text {
		WantError(t, h.UnmarshalText(text[:n]), ErrBadHandle, "cut short")
	}
	for bit := range 8 * len(data) {
		damaged := slices.Clone(data)
		damaged[bit/8] ^= 1 << (bit % 8)
		WantError(t, h.UnmarshalBinary(damaged), ErrBadHandle, "damaged")
	}
	WantError(t, h.UnmarshalBinary(append(data, 0)), ErrBadHandle, "more after it")
	WantError(t, Try(h.MarshalBinary()).Err, ErrBadHandle, "zero Handle") // which none of those changed
}

func TestAnotherVersionIsNamedWhateverItsLength(t *testing.T) {
	for _, size := range []int{headerSize + checksumSize, encodedSize, 500} {
		data := append(Try(sample.MarshalBinary()).Must(t), make([]byte, 500)...)[:size]
		binary.LittleEndian.PutUint16(data[len(magic):], 2)
		binary.LittleEndian.PutUint16(data[len(magic)+2:], uint16(size))
		WantError(t, new(Handle).UnmarshalBinary(resum(data)), ErrVersion, "version 2", "version 1")
	}
}

func TestImpossibleFieldsAreRefused(t *testing.T) {
	for name, change := range map[string]func(*body){
		"kind":     func(b *body) { b.Kind = 3 },
		"flags":    func(b *body) { b.ReadOnly = 2 },
		"no size":  func(b *body) { b.ElemSize = 0 },
		"overflow": func(b *body) { b.Len = 1 << 62 },
		"offset":   func(b *body) { b.Offset = math.MaxUint64 },
		"event":    func(b *body) { b.Kind = eventKind },
	} {
		t.Run(name, func(t *testing.T) {
			h := sample
			change(&h.body)
			WantError(t, h.UnmarshalBinary(Try(h.MarshalBinary()).Must(t)), ErrBadHandle)
		})
	}
}

func FuzzUnmarshal(f *testing.F) {
	for _, h := range []Handle{sample, {body{Kind: eventKind}}} {
		data := Try(h.MarshalBinary()).Must(f)
		f.Add(data)
		f.Add(data[:40])
		f.Add(Try(h.MarshalText()).Must(f))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		inputs := [][]byte{data}
		if len(data) >= checksumSize {
			inputs = append(inputs, resum(data)) // or nothing would get past the checksum
		}
		for _, data := range inputs {
			var h Handle
			for _, err := range []error{new(Handle).UnmarshalText(data), h.UnmarshalBinary(data)} {
				if err != nil && errors.Is(err, ErrBadHandle) == errors.Is(err, ErrVersion) {
					t.Fatalf("the error %q is not one of the two", err)
				}
			}
			if h == (Handle{}) {
				continue
			}
			if again := Try(h.MarshalBinary()).Must(t); !bytes.Equal(again, data) {
				t.Fatalf("%x came back as %x", data, again)
			}
			if b := h.body; float64(b.Offset)+float64(b.Len)*float64(b.ElemSize) >= math.MaxInt {
				t.Fatalf("accepted %v at offset %d", h, b.Offset)
			}
		}
	})
}

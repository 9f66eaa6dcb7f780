package main

import (
	"encoding/binary"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func encode[T uint16 | int32 | int64 | float32 | float64](order binary.ByteOrder, values ...T) string {
	b, _ := binary.Append(nil, order, values)
	return string(b)
}

func fvec(count int32, values ...float32) string {
	return encode(binary.LittleEndian, count) + encode(binary.LittleEndian, values...)
}

func npyFile(descr, fortran, shape string) string {
	header := "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }  \n"
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header
}

func TestReadVectors(t *testing.T) {
	want := []float32{1, 2, 3, 4, 5, -6.5}
	six := encode(binary.LittleEndian, want...)
	header := npyFile("<f4", "False", "(2, 3)")[10:]
	for _, tt := range []struct{ name, content, refusal string }{
		{"good.fvecs", fvec(3, 1, 2, 3) + fvec(3, 4, 5, -6.5), ""},
		{"good.NPY", npyFile("<f4", "False", "(2, 3)") + six, ""},
		{"doubles.npy", npyFile(">f8", "False", "(2, 3)") + encode(binary.BigEndian, 1, 2, 3, 4, 5, -6.5), ""},
		{"version2.npy", "\x93NUMPY\x02\x00" + encode(binary.LittleEndian, int32(len(header))) + header + six, ""},
		{"version3.npy", "\x93NUMPY\x03\x00" + encode(binary.LittleEndian, int32(len(header))) + header + six, ""},
		{"fortran.npy", npyFile("<f4", "True", "(2, 3)") + encode[float32](binary.LittleEndian, 1, 4, 2, 5, 3, -6.5), ""},

		{"vectors.csv", "1,2,3", "must end in .fvecs or .npy"},
		{"empty.fvecs", "", "no vector in its 0 bytes"},
		{"text.fvecs", "1 2 3\n", "is it a .fvecs file?"},
		{"negative.fvecs", fvec(-1), "count of -1 components"},
		{"short.fvecs", fvec(3, 1, 2, 3) + fvec(3, 4), "vector 1 has 8 of 16 bytes"},
		{"ragged.fvecs", fvec(1, 1) + fvec(3, 1, 2, 3), "vector 1 has 3 components, and the first has 1"},
		{"nan.fvecs", fvec(2, 1, float32(math.NaN())), "vector 0: component 1 is NaN"},
		{"large.fvecs", strings.Repeat(fvec(1, 1), 300), "300 vectors of 1 components take"},

		{"empty.npy", "", "does not start as a .npy file does"},
		{"future.npy", "\x93NUMPY\x04\x00\x00\x00\x00\x00", "version 4"},
		{"header.npy", "\x93NUMPY\x02\x00\xff\xff\xff\xff", "header claims 4294967295 bytes"},
		{"unended.npy", "\x93NUMPY\x01\x00\x02\x00{}", "not as numpy.save writes one"},
		{"complex.npy", npyFile("<c8", "False", "(1, 3)") + six, "must hold floats or integers"},
		{"fine.npy", npyFile("<f8", "True", "(2, 2)") + encode(binary.LittleEndian, 1, 1, 1+0x1p-30, 1), "vector 0: component 1 is 1.0000000009313226, which"},
		{"odd.npy", npyFile("<i4", "False", "(1, 1)") + encode[int32](binary.LittleEndian, 1<<24+1), "give -round"},
		{"objects.npy", npyFile("|O", "False", "(2, 3)") + six, "must hold floats or integers"},
		{"flat.npy", npyFile("<f4", "False", "(6,)") + six, "must have two axes"},
		{"cube.npy", npyFile("<f4", "False", "(1, 2, 3)") + six, "must have two axes"},
		{"none.npy", npyFile("<f4", "False", "(0, 3)"), "there are 0 vectors"},
		{"thin.npy", npyFile("<f4", "False", "(3, 0)"), "a vector has 0 components"},
		{"short.npy", npyFile("<f4", "False", "(2, 3)") + six[:23], "in 24 bytes, and 23 bytes follow"},
		{"long.npy", npyFile("<f4", "False", "(1, 3)") + six, "in 12 bytes, and 24 bytes follow"},
		{"wraps.npy", npyFile("<f4", "False", "(4611686018427387906, 3)") + six, "and 24 bytes follow"},
		{"huge.npy", npyFile("<f4", "False", "(99999999999999999999999, 3)") + six, "out of range"},
	} {
		path := filepath.Join(t.TempDir(), tt.name)
		if err := os.WriteFile(path, []byte(tt.content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := readVectors(path, 1024, false, io.Discard)
		if tt.refusal == "" && (err != nil || got.dim != 3 || !slices.Equal(got.values, want)) {
			t.Errorf("%s: got %v, %v", tt.name, got, err)
		}
		if tt.refusal != "" && (err == nil || !strings.Contains(err.Error(), tt.refusal) || !strings.HasPrefix(err.Error(), path)) {
			t.Errorf("%s: got %v, want %q", tt.name, err, tt.refusal)
		}
	}
}

func TestReadEachTypeOfComponent(t *testing.T) {
	for descr, tt := range map[string]struct {
		data  string
		want  []float32
		round bool
	}{
		"|u1": {"\x01\xff", []float32{1, 255}, false},
		"|i1": {"\x01\xff", []float32{1, -1}, false},
		">i2": {"\x01\x00\xff\xfe", []float32{256, -2}, false},
		"<f2": {encode[uint16](binary.LittleEndian, 1, 0xfbff), []float32{0x1p-24, -65504}, false},
		"<i8": {encode[int64](binary.LittleEndian, -3, 1<<40), []float32{-3, 1 << 40}, false},
		"<f8": {encode(binary.LittleEndian, 0.1, 1<<24+1), []float32{0.1, 1 << 24}, true},
	} {
		path := filepath.Join(t.TempDir(), "x.npy")
		if err := os.WriteFile(path, []byte(npyFile(descr, "False", "(2, 1)")+tt.data), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readVectors(path, 1024, tt.round, io.Discard); err != nil || !slices.Equal(got.values, tt.want) {
			t.Errorf("%s: got %v, %v, want %v", descr, got.values, err, tt.want)
		}
	}
}

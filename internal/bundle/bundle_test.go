package bundle

import (
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// module has code from two files, of which the first starts at a given line.
func module(target Target, name string, line int) Module {
	return Module{target, fmt.Sprintf(`.version 7.0
.target %v
// foreign
.entry %s() {
	.loc 1 %d 0
	mov.b32 %%r1, %%r20;
	.loc 2 7 0
	add.s32 %%r2, %%r1, 1;
	.loc 1 %d 0
	ret;
}
.file 1 "example.com/a: 3/main.go"
.file 2 "example.com/lib/lib.go"
`, target, name, line+5, line)}
}

func sample(line int) []Kernel {
	return []Kernel{
		{Modules: []Module{module(Target{70, false}, "a", line), module(Target{80, false}, "a", line), module(Target{90, true}, "a", line)}},
		{Modules: []Module{module(Target{80, false}, "b", line+100)}},
		{Modules: []Module{module(Target{70, false}, "c", line+2)}, CUDA: &CUDA{
			Source: "source", Options: []string{"-x", ""}, MinArch: 89, Modules: []Module{{Target{89, false}, "functions"}},
		}},
	}
}

func TestUnpackReturnsWhatWasPacked(t *testing.T) {
	got, err := Unpack(Pack(sample(10), nil))
	if want := sample(10); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
}

func TestAGPUGetsTheLatestModuleThatItRuns(t *testing.T) {
	kernels := sample(10)
	data, key := Pack(kernels, nil)
	code := Embed(string(data), key.Sum, key.Lines...)
	for arch, want := range map[int]int{70: 0, 75: 0, 80: 1, 89: 1, 90: 2, 100: 1} {
		if got, err := Select(code(0), arch); err != nil || !slices.Equal(got.Modules, kernels[0].Modules[want:want+1]) {
			t.Errorf("%d: got %+v, %v", arch, got, err)
		}
	}
	for kernel, want := range map[int]string{1: "needs compute capability 8.0, and the GPU has 7.5", 2: "needs compute capability 8.9"} {
		if _, err := Select(code(kernel), 75); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got, err := Select(code(2), 90); err != nil || !reflect.DeepEqual(got, kernels[2]) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Select(Code{}, 90); err == nil {
		t.Error("found PTX in the zero Code")
	}
}

func TestMovingCodeChangesOneRowOfTheKey(t *testing.T) {
	data, key := Pack(sample(10), nil)
	moved, movedKey := Pack(sample(11), nil)
	want := Key{key.Sum, []string{"example.com/a: 3/main.go: 11 2 3 2 93 5", key.Lines[1]}}
	if !slices.Equal(data, moved) || !reflect.DeepEqual(movedKey, want) {
		t.Errorf("the key went from %q to %q, or the bundle changed", key, movedKey)
	}
}

// rewrite returns a bundle with other chunks, and a checksum that is right.
func rewrite(t *testing.T, data []byte, change func(i int, chunk string) string) []byte {
	t.Helper()
	c := parsed(t, data)
	sized := func(chunk string) string { return string(binary.AppendUvarint(nil, uint64(len(chunk)))) + chunk }
	body := string(data[:len(data)-crc32.Size])
	for i, chunk := range c.chunks {
		body = strings.Replace(body, sized(chunk), sized(change(i, chunk)), 1)
	}
	return binary.LittleEndian.AppendUint32([]byte(body), crc32.ChecksumIEEE([]byte(body)))
}

func TestABundleThatIsCompressedOtherwiseIsKept(t *testing.T) {
	data, key := Pack(sample(10), nil)
	other := rewrite(t, data, func(_ int, chunk string) string {
		var out strings.Builder
		w, _ := flate.NewWriter(&out, flate.NoCompression)
		_, err := io.Copy(w, flate.NewReader(strings.NewReader(chunk)))
		if err := errors.Join(err, w.Close()); err != nil {
			t.Fatal(err)
		}
		return out.String()
	})
	again, againKey := Pack(sample(10), other)
	if slices.Equal(other, data) || !slices.Equal(again, other) || !reflect.DeepEqual(againKey, key) {
		t.Error("the bundle or its key changed with the compression")
	}
}

func TestOnlyTheVocabularyAndTheChosenChunkAreInflated(t *testing.T) {
	kernels := sample(10)
	for i := range chunkTexts {
		kernels = append(kernels, Kernel{Modules: []Module{module(Target{70, false}, fmt.Sprint("more", i), 1)}})
	}
	data, key := Pack(kernels, nil)
	data = rewrite(t, data, func(i int, chunk string) string {
		if i <= 1 {
			return chunk
		}
		return fmt.Sprint("\xff", i)
	})
	code := Embed(string(data), key.Sum, key.Lines...)(0)
	if _, err := Select(code, 80); err != nil {
		t.Error(err)
	}
	if _, err := Select(Embed(string(data), key.Sum, key.Lines...)(len(kernels)-1), 90); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestDamageAndMismatchAreErrors(t *testing.T) {
	data, key := Pack(sample(10), nil)
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 4
		for _, bad := range [][]byte{data[:i], flipped} {
			if _, err := Select(Embed(string(bad), key.Sum, key.Lines...)(0), 80); !errors.Is(err, errDamaged) {
				t.Fatalf("byte %d: got %v", i, err)
			}
		}
	}
	edited := sample(10)
	edited[1].Modules[0].Text += "// more\n"
	other, _ := Pack(edited, data)
	if _, err := Select(Embed(string(other), key.Sum, key.Lines...)(0), 80); !errors.Is(err, errMismatch) {
		t.Errorf("got %v", err)
	}
}

func TestSpliceStatesWhatBothModulesNeed(t *testing.T) {
	const kernel = ".version 7.0\n.target sm_80\n.address_size 64\n// foreign\n.entry k() {}\n"
	for header, want := range map[string]string{
		"":                                     ".version 7.0\n.target sm_80\n",
		".version 6.0\n.target sm_50\n":        ".version 7.0\n.target sm_80\n",
		".version 8.1\n.target sm_89, debug\n": ".version 8.1\n.target sm_89\n",
		" .version\t8.0\n.target sm_90a\n":     ".version 8.0\n.target sm_90a\n",
	} {
		got := Splice(kernel, header+".address_size 64\n.file 1 \"f.cu\"\n.func f() {\n\t.loc 1 2 3\n.local .b8 x;\n}")
		if want += ".address_size 64\n.func f() {\n.local .b8 x;\n}\n// foreign\n.entry k() {}\n"; got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestAnyTextSurvivesCompression(t *testing.T) {
	pieces := []string{"%", "$", "+", "r", "L", "\xff", "0", "1", "7", "99999", "\n", "{\n", " ", "%r", "$L"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text strings.Builder
		for range random.IntN(60) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		chunks := compress([]string{text.String()})
		vocabulary, damaged := readVocabulary(chunks[0])
		if got, err := readText(chunks[1], 0, vocabulary); damaged != nil || err != nil || got != text.String() {
			t.Fatalf("%q became %q, %v", &text, got, err)
		}
	}
}

func parsed(t *testing.T, data []byte) *contents {
	t.Helper()
	c, err := parse(string(data))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

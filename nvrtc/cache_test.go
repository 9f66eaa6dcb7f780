package nvrtc

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

func cached(t *testing.T, c *Cache, src Source) *Output {
	t.Helper()
	testenv.NVRTC(t)
	out, err := c.Compile(src, PTX(75))
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func mustKey(t *testing.T, src Source, target Target) cacheKey {
	t.Helper()
	testenv.NVRTC(t)
	key, ok := keyOf(src, target)
	if !ok {
		t.Fatalf("no key for %+v", src)
	}
	return key
}

func TestCacheReturnsWhatItKept(t *testing.T) {
	c := &Cache{Dir: filepath.Join(t.TempDir(), "new")}
	src := keptSource
	first := cached(t, c, src)
	if again := cached(t, c, src); first.Log == "" || !reflect.DeepEqual(again, first) {
		t.Errorf("got %+v, then %+v", first, again)
	}
	if err := c.store(mustKey(t, src, PTX(75)), &Output{Code: []byte("planted")}); err != nil {
		t.Fatal(err)
	}
	if got := cached(t, c, src); string(got.Code) != "planted" {
		t.Error("the entry was not used")
	}
}

func TestKeyCoversEveryInput(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	writeFile(t, at("src/near.h"), "# /* gap */ inc\\\nlude \"sub/deep.h\"\n#include \"near.h\"")
	writeFile(t, at("src/sub/deep.h"), `#include "deeper.h"`)
	src, target := Source{
		Name:    at("src/main.cu"),
		Text:    "#include \"near.h\"\n#include <given.h>\n#if __has_include(<optional.h>)\n#endif",
		Headers: map[string]string{"given.h": "#include <far.h>"},
		Options: []string{"-I" + at("first"), "--include-path=" + at("second"), "--pre-include=pre.h"},
	}, PTX(75)
	seen := map[cacheKey]string{}
	for _, step := range []struct {
		name   string
		change func()
	}{
		{"nothing", func() {}},
		{"text", func() { src.Text += "\n" }},
		{"name", func() { src.Name = at("src/other.cu") }},
		{"header", func() { src.Headers["given.h"] += "\n" }},
		{"option", func() { src.Options = append(src.Options, "-DA") }},
		{"an option becomes a name", func() { src.Options, src.Names = src.Options[:3], src.Options[3:] }},
		{"architecture", func() { target.Arch = 90 }},
		{"variant", func() { target.Variant = "a" }},
		{"cubin", func() { target.Format = FormatCubin }},
		{"LTO-IR", func() { target.Format = FormatLTOIR }},
		{"nested file appears", func() { writeFile(t, at("src/sub/deeper.h"), "1") }},
		{"nested file changes", func() { writeFile(t, at("src/sub/deeper.h"), "2") }},
		{"file on the path", func() { writeFile(t, at("second/far.h"), "1") }},
		{"that file is shadowed", func() { writeFile(t, at("first/far.h"), "1") }},
		{"optional file", func() { writeFile(t, at("first/optional.h"), "") }},
		{"pre-included file", func() { writeFile(t, at("second/pre.h"), "") }},
		{"compiler", func() {
			id := compilerID
			t.Cleanup(func() { compilerID = id })
			compilerID = func() string { return id() + "+" }
		}},
	} {
		step.change()
		key := mustKey(t, src, target)
		if other, ok := seen[key]; ok || key != mustKey(t, src, target) {
			t.Errorf("after %q the key is unstable, or the same as after %q", step.name, other)
		}
		seen[key] = step.name
	}
}

func TestEditedHeaderIsNeverStale(t *testing.T) {
	for name, include := range map[string]string{
		"plain": `#include "v.h"`, "through a macro": "#define H \"v.h\"\n#include H",
		"after a comment": "#define H \"v.h\"\n/*\n*/ #include H", "by a digraph": "#define H \"v.h\"\n%:include H",
	} {
		c, dir := &Cache{Dir: t.TempDir()}, t.TempDir()
		src := Source{Name: filepath.Join(dir, "k.cu"), Text: include + "\n__global__ void k(int *p) { *p = V; }"}
		for _, value := range []string{"12345", "54321"} {
			writeFile(t, filepath.Join(dir, "v.h"), "#define V "+value)
			if !strings.Contains(string(cached(t, c, src).Code), value) {
				t.Errorf("%s: the code lacks %s", name, value)
			}
		}
	}
}

func TestHeaderAboveALinkedFolderIsNeverStale(t *testing.T) {
	c, dir := &Cache{Dir: t.TempDir()}, t.TempDir()
	writeFile(t, filepath.Join(dir, "real/inc/a.h"), `#include "../v.h"`)
	if err := os.Symlink(filepath.Join(dir, "real/inc"), filepath.Join(dir, "link")); err != nil {
		t.Skip(err)
	}
	src := Source{Text: "#include <a.h>\n__global__ void k(int *p) { *p = V; }", Options: []string{"-I" + filepath.Join(dir, "link")}}
	for _, value := range []string{"12345", "54321"} {
		writeFile(t, filepath.Join(dir, "real/v.h"), "#define V "+value)
		if !strings.Contains(string(cached(t, c, src).Code), value) {
			t.Errorf("the code lacks %s", value)
		}
	}
}

func TestSourceThatReadsTheClockIsNotKept(t *testing.T) {
	c := &Cache{Dir: t.TempDir()}
	cached(t, c, Source{Text: `__device__ char built[] = __TIME__;`})
	if n, _, err := c.Usage(); n != 0 || err != nil {
		t.Errorf("%d entries, %v", n, err)
	}
}

func TestDamagedEntryIsRebuilt(t *testing.T) {
	c, src := &Cache{Dir: t.TempDir()}, Source{Text: trivial}
	want := cached(t, c, src)
	key := mustKey(t, src, PTX(75))
	good := encodeEntry(key, want)
	for name, bad := range map[string][]byte{
		"empty":       nil,
		"cut":         good[:len(good)/2],
		"altered":     bytes.Replace(good, []byte(".entry"), []byte(".Entry"), 1),
		"another key": encodeEntry(cacheKey{1}, &Output{Code: []byte("other")}),
		"new format":  seal(bytes.Replace(good[:len(good)-crc32.Size], []byte("\x00\x01"), []byte("\x00\x02"), 1)),
	} {
		writeFile(t, c.path(key), bad)
		got := cached(t, c, src)
		if kept, _ := os.ReadFile(c.path(key)); !reflect.DeepEqual(got, want) || !bytes.Equal(kept, good) {
			t.Errorf("%s: the result or the new entry is wrong", name)
		}
	}
}

func TestUnusableFolderOnlyCostsTime(t *testing.T) {
	file := writeFile(t, filepath.Join(t.TempDir(), "file"), "")
	for _, c := range []*Cache{{Dir: filepath.Join(file, "cache")}, {}, nil} {
		if out := cached(t, c, Source{Text: trivial}); !strings.Contains(string(out.Code), ".entry k") {
			t.Errorf("with %+v, the code is %q", c, out.Code)
		}
	}
}

// A Cache has no state outside its folder, so each here acts as a process would.
func TestSharedFolderNeverGivesWrongCode(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			c := &Cache{Dir: dir, MaxBytes: 40 << 10}
			for i := range 60 {
				key, code := cacheKey{byte(i % 7)}, bytes.Repeat([]byte{byte(i % 7)}, 10<<10)
				if out := c.load(key); out == nil {
					_ = c.store(key, &Output{Code: code}) // another may trim it meanwhile
				} else if !bytes.Equal(out.Code, code) {
					t.Error("read the wrong code")
				}
			}
		})
	}
	wg.Wait()
	if n, size, err := (&Cache{Dir: dir}).Usage(); n == 0 || size > 40<<10 || err != nil {
		t.Errorf("%d entries of %d bytes are left, %v", n, size, err)
	}
}

func TestLeastRecentlyUsedEntriesGo(t *testing.T) {
	out := &Output{Code: make([]byte, 1000)}
	c := &Cache{Dir: t.TempDir(), MaxBytes: 3 * int64(len(encodeEntry(cacheKey{}, out)))}
	notes := writeFile(t, filepath.Join(c.Dir, "notes.nvrtc"), make([]byte, 5000))
	for i := range byte(4) {
		if i == 3 {
			c.load(cacheKey{0})
		}
		if err := cmp.Or(c.store(cacheKey{i}, out), os.Chtimes(c.path(cacheKey{i}), time.Time{}, time.Unix(1e9+int64(i), 0))); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.store(cacheKey{4}, &Output{Code: make([]byte, c.MaxBytes)}); err != nil {
		t.Fatal(err)
	}
	var kept []byte
	for i := range byte(5) {
		if c.load(cacheKey{i}) != nil {
			kept = append(kept, i)
		}
	}
	if !slices.Equal(kept, []byte{0, 2, 3}) {
		t.Errorf("kept entries %v", kept)
	}
	if err := c.Clear(); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(filepath.Join(c.Dir, "*")); !slices.Equal(left, []string{notes}) {
		t.Errorf("clearing left %q", left)
	}
}

func TestVariableChoosesTheCache(t *testing.T) {
	t.Setenv("WEFT_CACHE", "off")
	off := DefaultCache()
	t.Setenv("WEFT_CACHE", "somewhere")
	if off != nil || DefaultCache().Dir != "somewhere" {
		t.Errorf("got %+v and %+v", off, DefaultCache())
	}
}

func seal(body []byte) []byte { return le.AppendUint32(slices.Clip(body), crc32.ChecksumIEEE(body)) }

func TestEntryFormatStaysReadable(t *testing.T) {
	data, _ := hex.DecodeString(fmt.Sprintf("%x0001%064x", "weft-nvrtc", 0) + "04000000636f6465" + "030000006c6f67" + "010000006b" + "020000005f6b")
	want := &Output{Code: []byte("code"), Log: "log", Names: map[string]string{"k": "_k"}}
	if got, err := decodeEntry(cacheKey{}, seal(data)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

var keptSource = Source{Text: `template <int N> __global__ void k() { int unused; }`, Names: []string{"k<3>"}}

// The first release wrote the entry with NVRTC 12.0, and it is never rewritten.
func TestAnEntryOfTheFirstReleaseIsUsed(t *testing.T) {
	c := &Cache{Dir: t.TempDir()}
	if err := os.CopyFS(c.Dir, os.DirFS("testdata/cache")); err != nil {
		t.Fatal(err)
	}
	files, err := c.files()
	if len(files) != 1 {
		t.Fatalf("got %d entries, and the error %v", len(files), err)
	}
	key, _ := hex.DecodeString(strings.TrimSuffix(files[0].Name(), entrySuffix))
	kept := c.load(cacheKey(key))
	if kept == nil || !bytes.Contains(kept.Code, []byte("release 12.0")) || !strings.Contains(kept.Log, "unused") || kept.Names["k<3>"] != "_Z1kILi3EEvv" {
		t.Fatalf("got %+v", kept)
	}

	// A key covers the machine's NVRTC and its headers' folders, so it gets this one's.
	here := mustKey(t, keptSource, PTX(75))
	data, err := os.ReadFile(c.path(cacheKey(key)))
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, c.path(here), seal(bytes.Replace(data[:len(data)-crc32.Size], key, here[:], 1)))
	if got := cached(t, c, keptSource); !bytes.Equal(got.Code, kept.Code) {
		t.Errorf("it was compiled again:\n%s", got.Code)
	}
}

func TestAnEntryPastTheLimitIsNotRead(t *testing.T) {
	c := &Cache{Dir: t.TempDir()}
	if err := os.Truncate(writeFile(t, c.path(cacheKey{}), ""), 256<<20+1); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	out := c.load(cacheKey{})
	if runtime.ReadMemStats(&after); out != nil || after.TotalAlloc-before.TotalAlloc > 256<<20 {
		t.Error("it was read")
	}
}

func FuzzEntry(f *testing.F) {
	entry := encodeEntry(cacheKey{}, &Output{Code: []byte("code"), Names: map[string]string{"k": "_k"}})
	f.Add(entry[:len(entry)-crc32.Size])
	f.Fuzz(func(t *testing.T, body []byte) {
		out, err := decodeEntry(cacheKey{}, seal(body))
		if err != nil {
			return
		}
		if again, err := decodeEntry(cacheKey{}, encodeEntry(cacheKey{}, out)); err != nil || !reflect.DeepEqual(again, out) {
			t.Errorf("%+v came back as %+v, %v", out, again, err)
		}
	})
}

package nvrtc

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// fiveImages is a trivial kernel, built by the nvcc of CUDA 13.0 with
//
//	-fatbin -rdc=true -gencode arch=compute_80,code=[sm_80,compute_80]
//	-gencode arch=compute_90a,code=sm_90a -gencode arch=compute_100f,code=sm_100f
//	-gencode arch=compute_90,code=lto_90
func fiveImages(tb testing.TB) []byte {
	tb.Helper()
	data, err := os.ReadFile("testdata/five.fatbin")
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// run runs a tool in dir.
func run(t *testing.T, dir, tool string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, out)
	}
}

// assemble wraps the fatbin stem.fatbin in stem.o, as nvcc -dc does.
func assemble(t *testing.T, dir, stem string) {
	t.Helper()
	writeFile(t, filepath.Join(dir, stem+".s"), fmt.Sprintf(`
		.section __nv_relfatbin, "a"
		.balign 8
	fatbin:	.incbin "%s.fatbin"
		.section .nvFatBinSegment, "aw"
		.long 0x466243b1, 1
		.quad fatbin, 0
		.section __nv_module_id, "a"
		.asciz "__nv_%[1]s"`+"\n", stem))
	run(t, dir, "gcc", "-c", stem+".s")
}

func read(t *testing.T, dir, name string) Input {
	t.Helper()
	in, err := ReadInput(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func listing(t *testing.T, in Input) (lines []string) {
	t.Helper()
	images, err := in.Contents()
	if err != nil {
		t.Fatal(err)
	}
	for _, im := range images {
		lines = append(lines, fmt.Sprintf("%s:%v:%d:%v", im.Member, im.Target, im.Size, im.Compressed))
	}
	return lines
}

func wantFive(t *testing.T, in Input, members ...string) {
	t.Helper()
	var want []string
	for _, member := range members {
		for _, image := range []string{"sm_80:800", "compute_80:192", "sm_90a:920", "sm_100f:1216", "lto_90:1576"} {
			want = append(want, member+":"+image+":true")
		}
	}
	if got := listing(t, in); !slices.Equal(got, want) {
		t.Errorf("%v holds\n%q, want\n%q", in.Format, got, want)
	}
}

func TestContentsOfFatbins(t *testing.T) {
	five := fiveImages(t)
	wantFive(t, Input{Format: FormatFatbin, Data: five}, "")
	wantFive(t, Input{Format: FormatFatbin, Data: slices.Concat(five, make([]byte, 8), five)}, "", "")
	wantFive(t, Input{Format: FormatObject, Data: coffObject(five)}, "")
}

func TestContentsOfObjectsAndLibraries(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the objects are assembled as ELF")
	}
	dir := t.TempDir()
	const long = "a_name_too_long_for_the_header"
	for _, stem := range []string{"short", long} {
		writeFile(t, filepath.Join(dir, stem+".fatbin"), fiveImages(t))
		assemble(t, dir, stem)
	}
	writeFile(t, filepath.Join(dir, "odd.txt"), "odd")
	run(t, dir, "ar", "rcs", "both.a", "short.o", "odd.txt", long+".o")
	wantFive(t, read(t, dir, "short.o"), "")
	wantFive(t, read(t, dir, "both.a"), "short.o", long+".o")

	_, err := Input{Format: FormatCubin, Data: read(t, dir, "short.o").Data}.Contents()
	wantError(t, err, "code for the host")
}

func TestEveryTruncationIsRefused(t *testing.T) {
	check := func(t *testing.T, in Input) {
		t.Helper()
		for data := in.Data; len(in.Data) > 0; {
			in.Data = in.Data[:len(in.Data)-1]
			if _, err := in.Contents(); err == nil {
				t.Fatalf("accepted %d of %d bytes", len(in.Data), len(data))
			}
		}
	}
	t.Run("fatbin", func(t *testing.T) { check(t, Input{Format: FormatFatbin, Data: fiveImages(t)}) })
	t.Run("cubin", func(t *testing.T) { check(t, mustCompile(t, Source{Text: trivial}, Cubin(80)).Input()) })
}

func TestTooManyImagesAreRefused(t *testing.T) {
	image := make([]byte, imageHeaderBytes)
	image[0], image[4] = 1, imageHeaderBytes
	body := bytes.Repeat(image, maxImages+1)
	data := append(le.AppendUint64(fiveImages(t)[:8], uint64(len(body))), body...)
	_, err := Input{Name: "many", Format: FormatFatbin, Data: data}.Contents()
	wantError(t, err, "many", "limit of 65536 images")
}

func TestSlowAnInputOfTwoGiBIsRefused(t *testing.T) {
	testenv.Slow(t)
	_, err := Input{Name: "vast", Format: FormatFatbin, Data: make([]byte, 2<<30)}.Contents()
	wantError(t, err, "vast", "limit of 2147483647")
}

func TestReadInputRefusesUnknownExtensions(t *testing.T) {
	_, err := ReadInput("kernel.cpp")
	wantError(t, err, "kernel.cpp", ".cubin")
}

// coffObject returns a Windows object whose only section is the fatbin.
func coffObject(fatbin []byte) []byte {
	head := make([]byte, 60)
	copy(head, coffMagic+"\x01")
	copy(head[20:], ".nv_fatb")
	le.PutUint32(head[36:], uint32(len(fatbin)))
	le.PutUint32(head[40:], uint32(len(head)))
	return slices.Concat(head, fatbin)
}

// elfObject returns an object whose sections are their names and the fatbin.
func elfObject(fatbin []byte) []byte {
	const names = ".nv_fatbin\x00"
	head := make([]byte, 3*64)
	copy(head, elfMagic+"\x02\x01")
	head[40], head[58], head[60] = 64, 64, 2
	head[64], head[64+4], head[64+24], head[64+32] = byte(len(names)), 3, byte(len(head)), byte(len(names))
	head[128+4], head[128+24] = 1, byte(len(head)+len(names))
	le.PutUint64(head[128+32:], uint64(len(fatbin)))
	return slices.Concat(head, []byte(names), fatbin)
}

func FuzzContents(f *testing.F) {
	small := append(le.AppendUint64(fiveImages(f)[:8], 72), make([]byte, 72)...)
	small[16], small[20], small[24] = 2, imageHeaderBytes, 8
	for _, seed := range []Input{
		{Format: FormatPTX, Data: []byte(".version 8.0\n.target sm_90a\n")},
		{Format: FormatFatbin, Data: small},
		{Format: FormatObject, Data: elfObject(small)},
		{Format: FormatObject, Data: coffObject(small)},
		{Format: FormatLibrary, Data: fmt.Appendf(nil, "!<arch>\n%-48s%-10d`\n%s", "x.o/", len(elfObject(small)), elfObject(small))},
	} {
		if images, err := seed.Contents(); len(images) != 1 {
			f.Fatalf("the %v seed holds %v, %v", seed.Format, images, err)
		}
		f.Add(uint8(seed.Format), seed.Data)
	}
	f.Fuzz(func(t *testing.T, format uint8, data []byte) {
		images, _ := Input{Format: Format(format), Data: data}.Contents()
		total := 0
		for _, im := range images {
			total += im.Size
		}
		if total > len(data) {
			t.Errorf("found %d bytes of images in %d", total, len(data))
		}
	})
}

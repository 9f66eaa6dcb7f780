// Package toolkittest checks that NVIDIA's assemblers accept the PTX that the module's
// generated files hold. That needs no GPU.
package toolkittest

import (
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/bundle/bundletest"
	"github.com/weft-gpu/weft/internal/generate/extern"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/internal/toolkit"
)

// Optimising is most of ptxas's time, and little of what it could refuse.
var full = flag.Bool("full", false, "optimise, and assemble all of each module for every GPU that would load it, not one variant for one")

func TestSlowTheNewestPtxasAcceptsEveryModule(t *testing.T) {
	testenv.Slow(t)
	assembleAll(t, toolkit.Assembler(testenv.Tool(t, "ptxas")), []int{75, 80, 86, 89, 90, 100, 120}, 0)
}

// A driver for CUDA 12.0 has that ptxas within it, and runs no GPU after 9.0.
func TestSlowTheOldestPtxasAcceptsEveryModule(t *testing.T) {
	testenv.Slow(t)
	root := os.Getenv("WEFT_TEST_OLD_CUDA")
	if root == "" {
		testenv.Missing(t, "needs the folder of CUDA 12.0 in WEFT_TEST_OLD_CUDA: see scripts/install-tools")
	}
	assembleAll(t, toolkit.Assembler(filepath.Join(root, "bin", "ptxas")), []int{70, 75, 80, 86, 89, 90}, 1)
}

// Only an optimising ptxas runs out of predicates, and these kernels vote on each bit of a byte.
func TestSlowPtxasOptimisesVotesOnBits(t *testing.T) {
	testenv.Slow(t)
	testenv.Tool(t, "nvdisasm")
	ptxas := toolkit.Assembler(testenv.Tool(t, "ptxas"))
	for _, k := range bundletest.Read(t, filepath.Join(testenv.Root(t), "algo", "zweft.movekeys.bin")) {
		cubin, _, err := ptxas.Assemble(Try(extern.Whole(k, 90)).Must(t), bundle.Target{Arch: 90}, "-O3")
		OK(t, err)
		// R2P is the instruction that sets fixed predicates. A few restore spilled ones.
		sass := Try(toolkit.Disassemble(cubin)).Must(t)
		if joined, votes := strings.Count(sass, "R2P"), strings.Count(sass, "VOTE"); joined*32 >= votes {
			t.Errorf("%d tests of several bits for %d votes", joined, votes)
		}
	}
}

// generated returns the size of each generated file, by its path in the module.
func generated(t *testing.T) map[string]int64 {
	sizes := map[string]int64{}
	OK(t, fs.WalkDir(os.DirFS(testenv.Root(t)), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && (name == "build" || name != "." && strings.HasPrefix(d.Name(), ".")):
			return fs.SkipDir
		case strings.HasPrefix(d.Name(), "zweft"):
			sizes[name] = Try(d.Info()).Must(t).Size()
		}
		return nil
	}))
	return sizes
}

func TestGeneratedFilesAreSmall(t *testing.T) {
	var total int64
	for _, size := range generated(t) {
		total += size
	}
	if total == 0 || total >= 4_000_000 {
		t.Errorf("the generated files take %d bytes, and should take under 4 MB", total)
	}
}

func assembleAll(t *testing.T, ptxas toolkit.Assembler, archs []int, turn uint32) {
	count := 0
	for name := range generated(t) {
		if path.Ext(name) != ".bin" {
			continue
		}
		for i, k := range bundletest.Read(t, filepath.Join(testenv.Root(t), name)) {
			for module, gpus := range loaders(t, k, archs) {
				for _, arch := range choose(module, gpus, turn) {
					count++
					t.Run(fmt.Sprintf("%s/%d/sm_%d", name, i, arch), func(t *testing.T) {
						t.Parallel()
						assemble(t, ptxas, sample(module, arch), arch)
					})
				}
			}
		}
	}
	if count == 0 {
		t.Error("found no kernels")
	}
}

// loaders returns, for each module of a kernel, the GPUs that would load it.
func loaders(t *testing.T, k bundle.Kernel, archs []int) map[string][]int {
	gpus := map[string][]int{}
	for _, arch := range archs {
		module, err := extern.Whole(k, arch)
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		}
		OK(t, err)
		gpus[module] = append(gpus[module], arch)
	}
	return gpus
}

// choose shares the GPUs out among modules, unless all are wanted. The two assemblers take turns at those that both know.
func choose(module string, gpus []int, turn uint32) []int {
	if *full {
		return gpus
	}
	sum := crc32.ChecksumIEEE([]byte(module))
	if sum>>31 != turn && slices.ContainsFunc(gpus, func(arch int) bool { return 75 <= arch && arch <= 90 }) {
		return nil
	}
	i := sum % uint32(len(gpus))
	return gpus[i : i+1]
}

var entryName = regexp.MustCompile(`\.visible \.entry (\w+)`)

// sample cuts a module down to one of its variants, unless all are wanted.
func sample(module string, arch int) string {
	entries := entryName.FindAllStringSubmatch(module, -1)
	if *full || len(entries) == 0 {
		return module
	}
	return bundle.WithOnlyEntry(module, entries[(len(module)+arch)%len(entries)][1])
}

func assemble(t *testing.T, ptxas toolkit.Assembler, module string, arch int) {
	effort := "-O0"
	if *full {
		effort = "-O3"
	}
	gpu := bundle.Target{Arch: arch, Exact: bundle.TargetOf(module).Exact}
	if _, _, err := ptxas.Assemble(module, gpu, effort, "--generate-line-info"); err != nil {
		_, entry, _ := strings.Cut(module, ".entry ")
		entry, _, _ = strings.Cut(entry, "(")
		t.Errorf("%s: %v", entry, err)
	}
}

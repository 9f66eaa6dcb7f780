package generate

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/stale"
	"github.com/weft-gpu/weft/nvrtc"
)

// PTXMode says whether to embed PTX. It is a flag.Value.
type PTXMode int

const (
	// AsBefore is Off for files that were generated so, and otherwise Auto.
	AsBefore PTXMode = iota
	// Auto embeds PTX if NVRTC is found.
	Auto
	// Require fails where Auto would leave PTX out.
	Require
	// Off embeds none.
	Off
)

var modeNames = []string{"", "auto", "require", "off"}

func (m PTXMode) String() string { return modeNames[m] }

// Set parses a mode's name.
func (m *PTXMode) Set(name string) error {
	i := slices.Index(modeNames, name)
	if i <= 0 {
		return errors.New("want auto, require or off")
	}
	*m = PTXMode(i)
	return nil
}

// oldestArch is the lowest compute capability that PTX is written for.
const oldestArch = 70

// ptxFile is a generated .ptx file: a header, and then a section for each kernel.
type ptxFile struct {
	content []byte
	nvrtc   int // as in 12040 for 12.4
	// complete is false if a kernel needs a later architecture than NVRTC knew.
	complete bool
}

const ptxHeader = stale.Header + "\n// NVRTC %d.%d\n// Input %x\n// Output %x\n"

func hasNVRTC() bool {
	_, err := nvrtc.Version()
	return err == nil
}

// planPTX returns the PTX file that goes with source, or nil for none.
func (j *job) planPTX(base, source string, kernels []launcher.Compiled, writing bool) (*ptxFile, error) {
	h := sha256.New()
	h.Write(withLF([]byte(source)))
	for _, k := range kernels {
		fmt.Fprintf(h, "%q %d\n", k.Options, k.MinArch)
	}
	input := h.Sum(nil)

	kept := parsePTX(j.folder.files[base+".ptx"], input, len(kernels))
	if !writing || kept != nil && kept.complete {
		return kept, nil
	}
	version, err := nvrtc.Version()
	switch {
	case err != nil && j.PTX == Require:
		return nil, fmt.Errorf("-ptx=require: %w", err)
	case errors.Is(err, nvrtc.ErrNotFound):
		return kept, nil
	case err != nil:
		return nil, fmt.Errorf("%w (-ptx=off does without NVRTC)", err)
	}
	file, err := j.compilePTX(nvrtc.Source{Name: base + ".cu", Text: source}, kernels, version, input)
	if err == nil && kept != nil && !file.complete {
		return kept, nil
	}
	return file, err
}

// parsePTX returns nil unless content is undamaged and was made from input.
func parsePTX(content, input []byte, kernels int) *ptxFile {
	var version nvrtc.Release
	var recorded, output []byte
	if _, err := fmt.Fscanf(bytes.NewReader(content), ptxHeader, &version.Major, &version.Minor, &recorded, &output); err != nil {
		return nil
	}
	body, ok := bytes.CutPrefix(content, fmt.Appendf(nil, ptxHeader, version.Major, version.Minor, input, output))
	if sum := sha256.Sum256(body); !ok || !bytes.Equal(sum[:], output) {
		return nil
	}
	return newPTXFile(content, version, kernels)
}

func newPTXFile(content []byte, version nvrtc.Release, kernels int) *ptxFile {
	return &ptxFile{
		content:  content,
		nvrtc:    1000*version.Major + 10*version.Minor,
		complete: !slices.Contains(cudaimpl.SplitPTX(string(content), kernels), ""),
	}
}

func (j *job) compilePTX(src nvrtc.Source, kernels []launcher.Compiled, version nvrtc.Release, input []byte) (*ptxFile, error) {
	sections, errs := make([][]byte, len(kernels)), make([]error, len(kernels))
	var wg sync.WaitGroup
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, k := range kernels {
		cores <- struct{}{}
		wg.Go(func() {
			defer func() { <-cores }()
			if sections[i], errs[i] = j.compileKernel(src, &k); errs[i] != nil {
				errs[i] = fmt.Errorf("kernel %s: %w", k.Name, errs[i])
			}
		})
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	var body []byte
	for i, k := range kernels {
		body = fmt.Appendf(body, "\n// ==== %+q\n%s", k.Name, sections[i])
	}
	content := fmt.Appendf(nil, ptxHeader+"%s", version.Major, version.Minor, input, sha256.Sum256(body), body)
	return newPTXFile(content, version, len(kernels)), nil
}

// compileKernel writes a module for the oldest architecture, and one for each later
// one whose code differs.
func (j *job) compileKernel(src nvrtc.Source, k *launcher.Compiled) ([]byte, error) {
	arch, err := LowestArch(k.MinArch)
	if err != nil {
		if j.PTX != Require {
			err = nil // A newer NVRTC may be there at run time.
		}
		return nil, err
	}
	src.Options = k.Options
	ptx, err := j.compileFor(src, arch)
	if err != nil {
		return nil, err
	}
	last := instructions(ptx)
	for _, turn := range k.Turns {
		next, unknown := LowestArch(turn)
		if unknown != nil || next <= arch {
			continue
		}
		arch = next
		module, err := j.compileFor(src, arch)
		if err != nil {
			return nil, err
		}
		if these := instructions(module); !bytes.Equal(these, last) {
			ptx, last = abi.AppendPTX(ptx, arch, module), these
		}
	}
	return ptx, nil
}

// instructions is a module without the heading that names its architecture.
func instructions(module []byte) []byte {
	_, rest, _ := bytes.Cut(module, []byte("\n.address_size"))
	return rest
}

func (j *job) compileFor(src nvrtc.Source, arch int) ([]byte, error) {
	out, err := j.Cache.Compile(src, nvrtc.PTX(arch))
	if err != nil {
		return nil, err
	}
	return append(bytes.TrimRight(withLF(out.Code), "\n"), '\n'), nil
}

// LowestArch returns the architecture whose PTX runs on the most GPUs, for a
// kernel with the given MinArch.
func LowestArch(minArch int) (int, error) {
	archs, err := nvrtc.Archs()
	if err != nil {
		return 0, err
	}
	i, _ := slices.BinarySearch(archs, max(minArch, oldestArch))
	if i == len(archs) {
		return 0, fmt.Errorf("it needs compute capability %d.%d, which this NVRTC doesn't know", minArch/10, minArch%10)
	}
	return archs[i], nil
}

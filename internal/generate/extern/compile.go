package extern

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/cores"
	"github.com/weft-gpu/weft/internal/toolkit"
	"github.com/weft-gpu/weft/nvrtc"
)

// oldestArch is the lowest compute capability that Weft supports.
const oldestArch = 70

// Compile fills in c.Modules and c.MinArch. It compiles for every GPU that NVRTC knows,
// and keeps the PTX wherever it differs from the last. The oldest GPUs may be unable
// to run the source, but it is an error if a GPU can't and an older one can.
func Compile(c *bundle.CUDA, cache *nvrtc.Cache) error {
	archs, err := nvrtc.Archs()
	if err != nil {
		return err
	}
	archs = slices.DeleteFunc(slices.Clone(archs), func(arch int) bool { return arch < oldestArch })
	src := nvrtc.Source{Name: "extern.cu", Text: c.Source, Options: c.Options}
	texts, errs := compileAll(src, archs, cache)

	probe := src
	probe.Options = append(slices.DeleteFunc(slices.Clone(c.Options), func(o string) bool { return o == relocatable }), "-D"+probeMacro)
	var modules []bundle.Module
	var refused error
	for i, arch := range archs {
		err := errs[i]
		if last := len(modules) - 1; err == nil && last >= 0 && bundle.Definitions(texts[i]) == bundle.Definitions(modules[last].Text) {
			continue
		}
		if err == nil {
			_, err = cache.Compile(probe, nvrtc.Cubin(arch))
		}
		switch {
		case err == nil:
			modules = append(modules, bundle.Module{Target: bundle.Target{Arch: arch}, Text: lowestVersion(texts[i])})
		case len(modules) > 0:
			return err
		default:
			refused = err
		}
	}
	if len(modules) == 0 {
		return cmp.Or(refused, fmt.Errorf("NVRTC knows no GPU from sm_%d on", oldestArch))
	}
	if c.Modules = modules; refused != nil {
		c.MinArch = modules[0].Target.Arch
	}
	return nil
}

var blankLines = regexp.MustCompile(`\s*\n`)

func compileAll(src nvrtc.Source, archs []int, cache *nvrtc.Cache) ([]string, []error) {
	texts, errs := make([]string, len(archs)), make([]error, len(archs))
	cores.Each(len(archs), func(i int) {
		var out *nvrtc.Output
		if out, errs[i] = cache.Compile(src, nvrtc.PTX(archs[i])); errs[i] == nil {
			texts[i] = blankLines.ReplaceAllString(withoutComments(string(out.Code)), "\n")
		}
	})
	return texts, errs
}

// lowestVersion has a module state the lowest version at which ptxas, if it is
// installed, takes it. NVRTC states its own, which an older driver refuses.
func lowestVersion(module string) string {
	if ptxas, err := toolkit.FindAssembler(); err == nil {
		for _, v := range bundle.VersionOf(module).Earlier() {
			if lower := bundle.WithVersion(module, v); ptxas.Check(lower) == nil {
				return lower
			}
		}
	}
	return module
}

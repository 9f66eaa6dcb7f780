package randprog_test

import (
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	"github.com/weft-gpu/weft/internal/compiler/randprog"
)

// code is a compiled kernel.
type code struct {
	Kernel  abi.Kernel
	Modules []bundle.Module
	// SourceSum tells saved code from that of another version of the generator.
	SourceSum uint32
}

func sum(source string) uint32 { return crc32.ChecksumIEEE([]byte(source)) }

// source is a Go file with one kernel.
type source struct{ file, kernel, text string }

// compile returns the kernels of the sources, in the same order.
func compile(t *testing.T, sources []source, cfg compiler.Config) ([]code, error) {
	files := map[string]string{"common.go": randprog.Common}
	for _, s := range sources {
		files[s.file] = s.text
	}
	unit, err := loadtest.Sources(t, files).Compile(cfg)
	if err != nil {
		return nil, err
	}
	byName := map[string]*compiler.Kernel{}
	for i, spec := range unit.Specs {
		byName[spec.Fn.Name()] = unit.Output.Kernels[i]
	}
	codes := make([]code, len(sources))
	for i, s := range sources {
		k := byName[s.kernel]
		if len(k.Variables) > 0 {
			return nil, fmt.Errorf("%s reads a package-level variable, which these tests can't give a GPU", s.kernel)
		}
		codes[i] = code{Kernel: k.Kernel, SourceSum: sum(s.text)}
		for _, m := range k.Modules {
			codes[i].Modules = append(codes[i].Modules, bundle.Module{Target: bundle.Target(m.Target), Text: m.Text})
		}
	}
	return codes, nil
}

func compileSamples(t *testing.T, batch []sample) error {
	codes, err := compile(t, sourcesOf(batch), compiler.Config{Verify: true})
	for i, c := range codes {
		batch[i].Code = c
	}
	return err
}

func sourcesOf(batch []sample) (sources []source) {
	for _, s := range batch {
		sources = append(sources, source{s.File, s.Kernel, s.Source})
	}
	return sources
}

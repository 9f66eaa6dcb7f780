package generate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/compiler/load"
	"github.com/weft-gpu/weft/internal/compiler/ptx"
	"github.com/weft-gpu/weft/internal/generate/extern"
	"github.com/weft-gpu/weft/nvrtc"
)

func hasNVRTC() bool {
	_, err := nvrtc.Version()
	return err == nil
}

// kernels returns what a unit's bundles should hold, given the CUDA C++ that they have PTX for.
func (j *job) kernels(u *load.Unit, compiled []*bundle.CUDA, ptxOff, writing bool) ([]bundle.Kernel, error) {
	kernels := make([]bundle.Kernel, len(u.Specs))
	var errs diag.List
	for i, spec := range u.Specs {
		k, err := extern.Join(u.Output.Kernels[i], spec)
		if err == nil && k.CUDA != nil && !ptxOff {
			err = j.addPTX(k.CUDA, compiled, writing)
			compiled = append(compiled, k.CUDA)
		}
		if own := u.Output.Kernels[i]; err == nil && writing && (len(own.Foreign) > 0 || slices.ContainsFunc(own.Modules, ptx.Module.HasUsersText)) {
			err = extern.Check(k)
		}
		if kernels[i] = k; err != nil {
			errs = append(errs, diag.Diagnostic{Pos: spec.Fn.Prog.Fset.Position(spec.Fn.Pos()), Message: fmt.Sprintf("kernel %s: %v", spec.Name, err)})
		}
	}
	return kernels, errs.Err()
}

// addPTX gives CUDA C++ the PTX that it has been compiled to already, or else compiles it.
func (j *job) addPTX(c *bundle.CUDA, compiled []*bundle.CUDA, writing bool) error {
	for _, old := range compiled {
		if len(old.Modules) > 0 && old.Source == c.Source && slices.Equal(old.Options, c.Options) {
			*c = *old
			return nil
		}
	}
	if writing {
		switch _, err := nvrtc.Version(); {
		case err == nil:
			return extern.Compile(c, j.Cache)
		case j.PTX == Require:
			return fmt.Errorf("-ptx=require: %w", err)
		case !errors.Is(err, nvrtc.ErrNotFound):
			return fmt.Errorf("%w (-ptx=off does without NVRTC)", err)
		}
	}
	j.lacksPTX = true
	return nil
}

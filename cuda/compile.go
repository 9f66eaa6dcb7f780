package cuda

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/bom"
	"github.com/weft-gpu/weft/nvrtc"
	"github.com/weft-gpu/weft/sys/cu"
)

// Target returns what package nvrtc should compile or link to for this GPU and
// its driver.
func (c *Context) Target() (nvrtc.Target, error) {
	gpu, err := c.driver()
	if err != nil {
		return nvrtc.Target{}, fail("target", err)
	}
	target, err := targetFor(gpu.Device)
	return target, fail("target", err)
}

func targetFor(d driver.Device) (nvrtc.Target, error) {
	v, err := driver.Version()
	if err != nil {
		return nvrtc.Target{}, err
	}
	return nvrtc.TargetFor(d.Arch, release(v))
}

func release(version int) nvrtc.Release {
	return nvrtc.Release{Major: version / 1000, Minor: version % 1000 / 10}
}

func compileFor(d driver.Device, src nvrtc.Source) (*nvrtc.Output, error) {
	target, err := targetFor(d)
	if err != nil {
		return nil, err
	}
	return nvrtc.DefaultCache().Compile(src, target)
}

// Compile compiles CUDA C++ for this GPU, through [nvrtc.DefaultCache], and loads
// it. An error in the source is an [*nvrtc.Error], with the compiler's log.
func (c *Context) Compile(src nvrtc.Source, opts ...ModuleOption) (*Module, error) {
	gpu, err := c.driver()
	if err != nil {
		return nil, fail("compile", err)
	}
	out, err := compileFor(gpu.Device, src)
	if err != nil {
		return nil, fail("compile", err)
	}
	m, err := c.load(out, opts)
	return m, fail("load module "+src.Name, err)
}

var linkInputTypes = map[nvrtc.Format]cu.CUjitInputType{
	nvrtc.FormatPTX:     cu.CU_JIT_INPUT_PTX,
	nvrtc.FormatCubin:   cu.CU_JIT_INPUT_CUBIN,
	nvrtc.FormatFatbin:  cu.CU_JIT_INPUT_FATBINARY,
	nvrtc.FormatObject:  cu.CU_JIT_INPUT_OBJECT,
	nvrtc.FormatLibrary: cu.CU_JIT_INPUT_LIBRARY,
}

// Link links the inputs into a cubin for this GPU, with the driver's linker,
// which needs no toolkit unless an input is source. Of the options it takes
// [WithJIT]. For link-time optimisation use [nvrtc.Link].
func (c *Context) Link(inputs []nvrtc.Input, opts ...ModuleOption) (out *nvrtc.Output, err error) {
	o := parseModuleOptions(opts)
	err = c.withDriver(func(gpu *driver.Context) error {
		switch {
		case o.err != nil:
			return o.err
		case o.onLoad != nil || o.onUnload != nil:
			return errors.New("hooks are for loading, not for linking")
		case len(inputs) == 0:
			return errors.New("there are no inputs")
		}
		ready := make([]driver.LinkInput, len(inputs))
		for i, in := range inputs {
			var err error
			if ready[i], err = linkInput(gpu.Device, in); err != nil {
				return err
			}
		}
		cubin, log, err := gpu.Link(ready, o.jit)
		if err == nil {
			out = &nvrtc.Output{Name: inputs[0].Name, Target: nvrtc.Cubin(gpu.Device.Arch), Code: cubin, Log: log}
		}
		return err
	})
	return out, fail("link", err)
}

func linkInput(d driver.Device, in nvrtc.Input) (driver.LinkInput, error) {
	if in.Format == nvrtc.FormatCUDA {
		out, err := compileFor(d, nvrtc.Source{Name: in.Name, Text: string(in.Data), Options: []string{"-rdc=true"}})
		if err != nil {
			return driver.LinkInput{}, err
		}
		in = out.Input()
	}
	kind, ok := linkInputTypes[in.Format]
	if !ok {
		return driver.LinkInput{}, fmt.Errorf("%s is %v, which only nvrtc.Link takes: %w", in.Name, in.Format, errors.ErrUnsupported)
	}
	_, err := in.Contents()
	if in.Format == nvrtc.FormatPTX {
		in.Data, _ = bom.Trim(in.Data) // Contents has checked the encoding
	}
	return driver.LinkInput{Name: in.Name, Type: kind, Data: in.Data}, err
}

package nvrtc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft-gpu/weft/internal/bom"
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/sys/nvjitlink"
)

// LinkOptions adjusts [Link]. The zero value links without optimising.
type LinkOptions struct {
	// LTO optimises across the inputs that are source or hold LTO-IR. It is
	// implied by an input in FormatLTOIR, and by a PTX target.
	LTO bool
	// OnlyLTO leaves out the other inputs, and notes them in the log. Linking
	// to PTX needs it if there are any.
	OnlyLTO bool
	// MaxRegisters, if not zero, limits the registers of each thread.
	MaxRegisters int
	// LineInfo keeps source lines for profilers.
	LineInfo bool
	// Options go to nvJitLink as they are, as in "-verbose".
	Options []string
	// CompileOptions go to NVRTC, for the inputs that are source.
	CompileOptions []string
	// Cache, if not nil, keeps what those inputs compile to.
	Cache *Cache
}

// Link links the inputs, with nvJitLink, into a cubin or PTX. Its error is an [*Error].
func Link(inputs []Input, target Target, opts LinkOptions) (*Output, error) {
	opts.LTO = opts.LTO || opts.OnlyLTO || target.Format == FormatPTX ||
		slices.ContainsFunc(inputs, func(in Input) bool { return in.Format == FormatLTOIR })
	l := linker{LinkOptions: opts, target: target}
	code, err := l.link(inputs)
	log := strings.TrimSpace(strings.Join(l.log, "\n"))
	if compileErr, ok := errors.AsType[*Error](err); ok {
		return nil, compileErr
	}
	if err != nil {
		return nil, &Error{Op: "link for " + target.String(), Log: log, Err: err}
	}
	return &Output{Name: inputs[0].Name, Target: target, Code: code, Log: log}, nil
}

type linker struct {
	LinkOptions
	target Target
	log    []string
}

func (l *linker) note(text string) {
	if text != "" {
		l.log = append(l.log, text)
	}
}

func (l *linker) link(inputs []Input) (code []byte, err error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	major, minor, err := nvjitlink.Release()
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(inputs, func(in Input) bool { return in.Format == FormatLibrary }); i >= 0 && major == 12 && minor == 0 {
		return nil, fmt.Errorf("%s: nvJitLink 12.0 crashes on libraries: link the object files, or use 12.1 or later", inputs[i].Name)
	}
	if inputs, err = l.prepare(inputs); err != nil {
		return nil, err
	}

	// nvJitLink keeps part of a link's state with the thread that created it, and
	// crashes if another thread adds PTX.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var handle nvjitlink.Handle
	options := l.options()
	list := ffi.CStrings(options)
	defer runtime.KeepAlive(list) // for as long as the inputs, and for the same reason
	err = nvjitlink.Create(&handle, uint32(len(options)), list)
	if handle == 0 {
		return nil, fmt.Errorf("options %q: %w", options, err)
	}
	defer func() { err = cmp.Or(err, nvjitlink.Destroy(&handle)) }()
	if err == nil {
		code, err = l.run(handle, inputs)
	}
	// A log that can't be read must not hide the result.
	errorLog, _ := fetch(handle, nvjitlink.GetErrorLogSize, nvjitlink.GetErrorLog)
	infoLog, _ := fetch(handle, nvjitlink.GetInfoLogSize, nvjitlink.GetInfoLog)
	l.note(logText(errorLog))
	l.note(logText(infoLog))
	if err != nil {
		return nil, explainVersions(err)
	}
	return code, nil
}

func (l *linker) check() error {
	switch {
	case l.target.Format == FormatLTOIR:
		return errors.New("the target must be PTX or cubin, not LTO-IR")
	case l.MaxRegisters < 0:
		return fmt.Errorf("MaxRegisters is %d, and can't be negative", l.MaxRegisters)
	case strings.Contains(strings.Join(l.Options, ""), "\x00"):
		return errors.New("an option holds a zero byte")
	}
	return l.target.check()
}

func (l *linker) options() []string {
	options := []string{"-arch=" + l.target.spell("sm")}
	if l.LTO {
		options = append(options, "-lto")
	}
	if l.target.Format == FormatPTX {
		options = append(options, "-ptx")
	}
	if l.MaxRegisters > 0 {
		options = append(options, fmt.Sprintf("-maxrregcount=%d", l.MaxRegisters))
	}
	if l.LineInfo {
		options = append(options, "-lineinfo")
	}
	return append(options, l.Options...)
}

// prepare compiles the inputs that are source, and checks the others: nvJitLink
// trusts the sizes in their headers.
func (l *linker) prepare(inputs []Input) ([]Input, error) {
	var ready []Input
	anyLTO := false
	for i, in := range inputs {
		in.Name = cmp.Or(in.Name, fmt.Sprintf("input %d", i))
		if in.Format == FormatCUDA {
			out, err := l.compile(in)
			if err != nil {
				return nil, err
			}
			l.note(out.Log)
			in = out.Input()
		}
		images, err := in.images()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.Name, err)
		}
		if in.Format == FormatPTX {
			in.Data, _ = bom.Trim(in.Data) // images has checked the encoding
		}
		switch hasLTO := slices.ContainsFunc(images, func(im Image) bool { return im.Target.Format == FormatLTOIR }); {
		case hasLTO:
			anyLTO = true
		case l.OnlyLTO:
			l.note(fmt.Sprintf("left out %s, which has no LTO-IR", in.Name))
			continue
		case l.target.Format == FormatPTX:
			return nil, fmt.Errorf("%s has no LTO-IR, which linking to PTX needs: set OnlyLTO to leave it out", in.Name)
		}
		ready = append(ready, in)
	}
	if len(ready) == 0 {
		return nil, errors.New("there is nothing to link")
	}
	l.LTO = l.LTO && anyLTO // some versions refuse to optimise nothing
	return ready, nil
}

func (l *linker) compile(in Input) (*Output, error) {
	target := l.target
	options := append(slices.Clone(l.CompileOptions), "-rdc=true")
	target.Format = FormatCubin
	if l.LTO {
		target.Format = FormatLTOIR
	} else if l.MaxRegisters > 0 {
		options = append(options, fmt.Sprintf("-maxrregcount=%d", l.MaxRegisters))
	}
	if l.LineInfo {
		options = append(options, "-lineinfo")
	}
	return l.Cache.Compile(Source{Name: in.Name, Text: string(in.Data), Options: options}, target)
}

var inputTypes = map[Format]nvjitlink.InputType{
	FormatPTX:     nvjitlink.NVJITLINK_INPUT_PTX,
	FormatCubin:   nvjitlink.NVJITLINK_INPUT_CUBIN,
	FormatLTOIR:   nvjitlink.NVJITLINK_INPUT_LTOIR,
	FormatFatbin:  nvjitlink.NVJITLINK_INPUT_FATBIN,
	FormatObject:  nvjitlink.NVJITLINK_INPUT_OBJECT,
	FormatLibrary: nvjitlink.NVJITLINK_INPUT_LIBRARY,
}

func (l *linker) run(handle nvjitlink.Handle, inputs []Input) ([]byte, error) {
	// The copies end in the zero that PTX needs. nvJitLink doesn't promise that
	// it is done with them, or with their names, before the link is complete.
	copies, names := make([][]byte, len(inputs)), make([]*byte, len(inputs))
	defer runtime.KeepAlive(copies)
	defer runtime.KeepAlive(names)
	for i, in := range inputs {
		copies[i], names[i] = append(slices.Clip(in.Data), 0), ffi.CString(in.Name)
		if err := nvjitlink.AddData(handle, inputTypes[in.Format], unsafe.Pointer(&copies[i][0]), uint64(len(in.Data)), names[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", in.Name, err)
		}
	}
	if err := nvjitlink.Complete(handle); err != nil {
		return nil, err
	}
	if l.target.Format == FormatPTX {
		ptx, err := fetch(handle, nvjitlink.GetLinkedPtxSize, nvjitlink.GetLinkedPtx)
		return bytes.TrimRight(ptx, "\x00"), err
	}
	return fetch(handle, nvjitlink.GetLinkedCubinSize, func(h nvjitlink.Handle, p *byte) error {
		return nvjitlink.GetLinkedCubin(h, unsafe.Pointer(p))
	})
}

// explainVersions adds the likely cause to a failure, whose own text is obscure
// when the linker is older than the compiler.
func explainVersions(err error) error {
	linker, linkerErr := LinkerVersion()
	compiler, compilerErr := Version()
	if linkerErr != nil || compilerErr != nil || linker.Compare(compiler) >= 0 {
		return err
	}
	return fmt.Errorf("%w (nvJitLink %v may not read the output of NVRTC %v: set WEFT_LIBNVJITLINK to one as new)", err, linker, compiler)
}

package nvrtc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/weft-gpu/weft/internal/ffi"
	sys "github.com/weft-gpu/weft/sys/nvrtc"
)

// Source is one unit of CUDA C++.
type Source struct {
	// Name is the file name that messages show. Quoted includes are sought in
	// its folder.
	Name string
	Text string
	// Headers holds the text of include files by name. Others are read from the
	// folders that Options name, and then from the toolkit that NVRTC is part of.
	Headers map[string]string
	// Options are NVRTC's, one in each string, as in "-std=c++17", "-DN=4" or
	// "-I/some/folder". The architecture comes from the Target instead.
	Options []string
	// Names are C++ expressions, such as "scale<float>" or "&table", for the
	// kernels and variables whose symbols are wanted. Naming an instance of a
	// template makes it exist.
	Names []string
}

// Output is compiled or linked code.
type Output struct {
	// Name is the source's name.
	Name   string
	Target Target
	// Code is in the target's format. PTX has no zero byte at its end.
	Code []byte
	// Log holds the warnings, if there were any.
	Log string
	// Names maps each of Source.Names to its symbol in Code.
	Names map[string]string
}

// Error is a failure to compile or link.
type Error struct {
	// Op is what failed, as in "compile scale.cu for sm_90".
	Op string
	// Log is what the compiler or linker printed.
	Log string
	// Err is the cause: often a Result of sys/nvrtc or sys/nvjitlink.
	Err error
}

// Error gives the operation, the cause and the log.
func (e *Error) Error() string {
	return strings.TrimSpace(fmt.Sprintf("nvrtc: %s: %v\n%s", e.Op, e.Err, e.Log))
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Compile compiles src. Its error is an [*Error]. Unlike [Cache.Compile], it
// keeps nothing on disk.
func Compile(src Source, target Target) (*Output, error) {
	out := &Output{Name: src.name(), Target: target}
	if err := compile(src, out); err != nil {
		return nil, &Error{Op: fmt.Sprintf("compile %s for %v", out.Name, target), Log: out.Log, Err: err}
	}
	return out, nil
}

func (s *Source) name() string { return cmp.Or(s.Name, "source.cu") }

// firstCompile gets over with what NVRTC does in a process's first compile only: it takes
// SIGINT and SIGTERM for as long as that lasts, and gives them back damaged.
var firstCompile = sync.OnceFunc(func() {
	var empty sys.Program
	if sys.CreateProgram(&empty, ffi.CString(""), nil, 0, nil, nil) == nil {
		// Whatever fails here fails the caller's program too.
		ffi.KeepSignals(func() { _ = compileProgram(empty, nil) })
		_ = sys.DestroyProgram(&empty)
	}
})

func compile(src Source, out *Output) (err error) {
	src, err = src.trimMarks()
	if err := cmp.Or(out.Target.check(), err, src.check()); err != nil {
		return err
	}
	options, err := src.options(out.Target)
	if err != nil {
		return err
	}
	if err = compileWith(src, options, out); err == nil || src.encodingFault(out.Log) == nil {
		return err
	}
	if mended, options, ok := src.withoutMarkedFiles(options); ok {
		src = mended
		if err = compileWith(src, options, out); err == nil {
			return nil
		}
	}
	if fault := src.encodingFault(out.Log); fault != nil {
		out.Log = "" // It has an error for every few bytes.
		return fmt.Errorf("%w: %w", err, fault)
	}
	return err
}

func compileWith(src Source, options []string, out *Output) (err error) {
	names := slices.Sorted(maps.Keys(src.Headers))
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = src.Headers[name]
	}
	// As in a C program, one thread sees the program through.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var prog sys.Program
	if err := sys.CreateProgram(&prog, ffi.CString(src.Text), ffi.CString(out.Name), int32(len(names)), ffi.CStrings(texts), ffi.CStrings(names)); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, sys.DestroyProgram(&prog)) }()
	for _, name := range src.Names {
		if err := sys.AddNameExpression(prog, ffi.CString(name)); err != nil {
			return fmt.Errorf("name %q: %w", name, err)
		}
	}

	firstCompile()
	err = compileProgram(prog, options)
	log, logErr := fetch(prog, sys.GetProgramLogSize, sys.GetProgramLog)
	out.Log = logText(log)
	if err := cmp.Or(err, logErr); err != nil {
		return explainArch(err, out.Target)
	}
	if out.Code, err = code(prog, out.Target.Format); err != nil {
		return err
	}
	out.Names, err = symbols(prog, src.Names)
	return err
}

// compileProgram keeps NVRTC from lifting the process's stack limit, which a child
// started meanwhile would inherit. That option changes no code, so no key covers it.
func compileProgram(prog sys.Program, options []string) error {
	if runtime.GOOS == "linux" && !hasOption(options, "modify-stack-limit") {
		options = append(slices.Clip(options), "-modify-stack-limit=false")
	}
	return sys.CompileProgram(prog, int32(len(options)), ffi.CStrings(options))
}

// hasOption takes the name of one whose long and short forms differ only by a dash.
func hasOption(options []string, name string) bool {
	return slices.ContainsFunc(options, func(option string) bool {
		_, ok := optionValue(option, "--"+name, "-"+name)
		return ok
	})
}

// check refuses what C would silently cut short or override.
func (s *Source) check() error {
	zero := func(text string) bool { return strings.IndexByte(text, 0) >= 0 }
	switch {
	case zero(s.Name) || zero(s.Text):
		return errors.New("the source holds a zero byte")
	case slices.ContainsFunc(s.Options, zero) || slices.ContainsFunc(s.Names, zero):
		return errors.New("an option or a name holds a zero byte")
	}
	for name, text := range s.Headers {
		if zero(name) || zero(text) {
			return fmt.Errorf("header %q holds a zero byte", name)
		}
	}
	for _, option := range s.Options {
		if _, ok := optionValue(option, "-arch", "--gpu-architecture"); ok {
			return fmt.Errorf("option %q: the architecture comes from the Target", option)
		}
	}
	return nil
}

// options returns all that decide what NVRTC makes.
func (s *Source) options(target Target) ([]string, error) {
	var major, minor int32
	if err := sys.Version(&major, &minor); err != nil {
		return nil, err
	}
	options := slices.Clone(s.Options)
	switch target.Format {
	case FormatCubin:
		options = append(options, "-arch="+target.spell("sm"))
	case FormatLTOIR:
		options = append(options, "-arch="+target.spell("compute"), "-dlto")
	default:
		options = append(options, "-arch="+target.spell("compute"))
	}
	if (Release{int(major), int(minor)}).Compare(Release{12, 9}) >= 0 {
		// NVRTC's own cache would load and initialise the driver.
		options = append(options, "--no-cache")
	}
	for _, dir := range toolkitIncludes() {
		options = append(options, "-I"+dir)
	}
	return options, nil
}

// toolkitIncludes finds the headers, such as cuda_fp16.h, beside the loaded NVRTC.
var toolkitIncludes = sync.OnceValue(func() []string {
	path, err := sys.Load()
	if err != nil {
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	// A toolkit or CUDA 13's wheel, the same on Windows, and CUDA 12's wheels.
	for _, rel := range []string{"../include", "../../include", "../../cuda_runtime/include"} {
		dir := filepath.Join(filepath.Dir(path), rel)
		if _, err := os.Stat(filepath.Join(dir, "cuda_fp16.h")); err == nil {
			return []string{dir, filepath.Join(dir, "cccl")}
		}
	}
	return nil
})

func explainArch(err error, target Target) error {
	if !errors.Is(err, sys.NVRTC_ERROR_INVALID_OPTION) {
		return err
	}
	if archs, archErr := Archs(); archErr == nil && !slices.Contains(archs, target.Arch) {
		return fmt.Errorf("%w: this NVRTC knows the architectures %v", err, archs)
	}
	return err
}

func code(prog sys.Program, format Format) (data []byte, err error) {
	switch format {
	case FormatCubin:
		data, err = fetch(prog, sys.GetCUBINSize, sys.GetCUBIN)
	case FormatLTOIR:
		data, err = fetch(prog, sys.GetLTOIRSize, sys.GetLTOIR)
	default:
		data, err = fetch(prog, sys.GetPTXSize, sys.GetPTX)
		data = renumberCalls(bytes.TrimRight(data, "\x00"))
	}
	if err == nil && len(data) == 0 {
		err = fmt.Errorf("the options leave no %v to return", format)
	}
	return data, err
}

func symbols(prog sys.Program, names []string) (map[string]string, error) {
	lowered := make(map[string]string, len(names))
	for _, name := range names {
		var symbol *byte
		if err := sys.GetLoweredName(prog, ffi.CString(name), &symbol); err != nil {
			return nil, fmt.Errorf("name %q: %w", name, err)
		}
		lowered[name] = ffi.GoString(symbol)
	}
	return lowered, nil
}

// fetch reads a result through a pair of C functions for its size and its bytes.
func fetch[H any](handle H, size func(H, *uint64) error, get func(H, *byte) error) ([]byte, error) {
	var n uint64
	if err := size(handle, &n); err != nil || n == 0 {
		return nil, err
	}
	buf := make([]byte, n+1) // nvJitLink ends its logs with a zero that it doesn't count
	return buf[:n], get(handle, &buf[0])
}

func logText(log []byte) string { return string(bytes.Trim(log, "\x00\r\n ")) }

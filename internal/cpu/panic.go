package cpu

import (
	"fmt"
	"net/url"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
)

// Panic is the first panic of a launch.
type Panic struct {
	Message string
	// File has the form of abi.Site.File.
	File          string
	Line          int
	Block, Thread [3]int
}

// stopIfFailed ends the goroutine, since a kernel could recover from a panic.
func (w *Worker) stopIfFailed() {
	if w.launch.hasFailed() {
		runtime.Goexit()
	}
}

// run calls the launch's body, and turns a panic into the launch's failure.
func (w *Worker) run() {
	returned := false
	defer func() {
		value := recover()
		if returned || w.launch.hasFailed() {
			return
		}
		p := &Panic{Message: "the kernel called runtime.Goexit"}
		if value != nil {
			p.Message = fmt.Sprint(value)
		}
		w.report(p)
	}()
	w.launch.Body(w)
	returned = true
}

// report fails the launch in the calling thread, and at its line unless p has one.
func (w *Worker) report(p *Panic) {
	if w.block != nil {
		p.Block, p.Thread = w.Thread().Block().array(), w.Thread().Local().array()
	}
	if p.Line == 0 {
		var stack [64]uintptr
		p.File, p.Line = w.launch.locate(stack[:runtime.Callers(1, stack[:])])
	}
	w.launch.fail(p)
}

// locate returns the innermost line of a stack that the kernel's author can see.
func (l *launch) locate(stack []uintptr) (file string, line int) {
	frames := runtime.CallersFrames(stack)
	for more := true; more; {
		var f runtime.Frame
		if f, more = frames.Next(); f.Function != "" && !builtIn(f) {
			return l.fileName(f), f.Line
		}
	}
	return "", 0
}

// ownDir is this package's folder as stack frames spell it.
var ownDir = func() string {
	_, file, _, _ := runtime.Caller(0)
	return path.Dir(file)
}()

// builtIn reports whether a frame belongs to what a GPU provides itself. Our
// own are known by their files, since an inlined closure takes its host's name.
func builtIn(f runtime.Frame) bool {
	if strings.HasSuffix(f.File, "_test.go") {
		return false
	}
	if dir := path.Dir(f.File); dir == ownDir || dir == path.Join(ownDir, "../../gpu") || dir == path.Join(ownDir, "../../gpu/tile") {
		return true
	}
	pkg := packageOf(f.Function)
	return pkg == "runtime" || pkg == "sync/atomic" || strings.HasPrefix(pkg, "internal/runtime/") ||
		!strings.HasSuffix(f.File, ".go") // assembly, and generated wrappers
}

// fileName spells a frame's file as the GPU would. A function's name gives its
// package except in main and in inlined closures, so the kernel's sites decide
// where they know the line.
func (l *launch) fileName(f runtime.Frame) string {
	pkg, base := packageOf(f.Function), path.Base(f.File)
	if info, ok := debug.ReadBuildInfo(); ok && pkg == "main" {
		pkg = info.Path
	}
	guess := pkg + "/" + base
	name := guess
	for _, site := range l.Kernel.Sites {
		if site.Line == f.Line && path.Base(site.File) == base {
			if name = site.File; name == guess {
				break
			}
		}
	}
	return name
}

// packageOf returns the import path in the linker's name for a function.
func packageOf(function string) string {
	function, _, _ = strings.Cut(function, "[")
	dir, last := path.Split(function)
	last, _, _ = strings.Cut(last, ".")
	if plain, err := url.PathUnescape(last); err == nil {
		last = plain
	}
	return dir + last
}

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/load"
	"github.com/weft-gpu/weft/internal/generate"
	"github.com/weft-gpu/weft/internal/stale"
	"github.com/weft-gpu/weft/nvrtc"
)

// valueFlags are the flags of weft run that may take the next argument as their value.
var valueFlags = strings.Fields(`C asmflags buildmode compiler covermode coverpkg exec gccgoflags gcflags
	installsuffix ldflags mod modfile overlay p pgo pkgdir ptx tags toolexec`)

// runArgs is the command line of weft run.
type runArgs struct {
	load       load.Config
	ptx        generate.PTXMode
	buildFlags []string
	// target is a package, or a list of Go files.
	target  []string
	program []string // its arguments
	wrapper []string // from -exec
}

func runRun(c *call) error {
	var r runArgs
	c.flags.Var(&r.ptx, "ptx", ptxUsage)
	if len(c.args) > 0 && slices.Contains([]string{"h", "help"}, strings.TrimLeft(c.args[0], "-")) && c.args[0][0] == '-' {
		return c.parse()
	}
	if err := r.parse(c.args); err != nil {
		return c.usageError("%v", err)
	}
	opts := generate.Options{PTX: r.ptx, Cache: nvrtc.DefaultCache()}
	r.load.Cache = generate.CacheIn(opts.Cache)
	pkgs, err := list(&r.load, r.target)
	if err != nil {
		return err
	}
	if len(pkgs) != 1 {
		return fmt.Errorf("%s matches %d packages, not one", strings.Join(r.target, " "), len(pkgs))
	}
	program := pkgs[0]
	// A package that failed to load has no name, and its error comes next.
	if program.Name != "main" && program.Name != "" {
		return fmt.Errorf("%s is not a main package", program.Path)
	}
	// A dependency comes with its generated files, and may be read-only.
	own := slices.DeleteFunc(program.WithImports(), func(p *load.Package) bool { return !p.InMainModule })
	err = c.each(own, func(pkg *load.Package) error {
		_, err := generate.Write(pkg, opts)
		return err
	})
	if err != nil {
		return err
	}
	return r.buildAndRun(c, program)
}

// parse splits the arguments as go run does.
func (r *runArgs) parse(args []string) error {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		flag := args[0]
		if args = args[1:]; flag == "--" {
			break
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(flag, "-"), "=")
		if !hasValue && slices.Contains(valueFlags, name) {
			if len(args) == 0 {
				return fmt.Errorf("flag %s needs a value", flag)
			}
			value, args = args[0], args[1:]
			flag += "=" + value
		}
		if err := r.flag(flag, name, value); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	if len(args) == 0 {
		return errors.New("no package to run")
	}
	files := 0
	for files < len(args) && isGoFile(r.load.Dir, args[files]) {
		files++
	}
	r.target, r.program = slices.Clone(args[:max(files, 1)]), args[max(files, 1):]
	return nil
}

func (r *runArgs) flag(flag, name, value string) error {
	switch name {
	case "ptx":
		return r.ptx.Set(value)
	case "C":
		r.load.Dir = value
	case "exec":
		r.wrapper = strings.Fields(value)
	case "o", "n", "overlay":
		return errors.New("weft run doesn't take this flag")
	case "tags", "mod", "modfile":
		r.load.BuildFlags = append(r.load.BuildFlags, "-"+name+"="+value)
		fallthrough
	default:
		r.buildFlags = append(r.buildFlags, flag)
	}
	return nil
}

// buildAndRun does what go run does, but passes on the program's exit status
// and the signals meant for it, which go run doesn't.
func (r *runArgs) buildAndRun(c *call, pkg *load.Package) error {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, forwarded...)
	defer signal.Stop(signals)

	dir, err := os.MkdirTemp("", "weft-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	exe := filepath.Join(dir, filepath.Base(pkg.Dir))
	if runtime.GOOS == "windows" {
		exe += ".exe"
	}
	if isGoFile(r.load.Dir, r.target[0]) {
		if err := r.addGeneratedFiles(pkg.Dir); err != nil {
			return err
		}
	}
	build := slices.Concat([]string{"go", "build", "-buildvcs=false", "-o", exe}, r.buildFlags, r.target)
	for _, argv := range [][]string{build, slices.Concat(r.wrapper, []string{exe}, r.program)} {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.load.Dir, os.Stdin, c.stdout, c.stderr
		if err := supervise(cmd, signals); err != nil {
			return err
		}
	}
	return nil
}

// addGeneratedFiles extends a list of Go files, which is all that the go command would build.
func (r *runArgs) addGeneratedFiles(dir string) error {
	pkgs, err := load.New(r.load).List(dir)
	if err != nil {
		return err
	}
	for _, path := range pkgs[0].GoFiles() {
		name := filepath.Base(path)
		listed := slices.ContainsFunc(r.target, func(t string) bool { return filepath.Base(t) == name })
		if !listed && strings.HasPrefix(name, stale.Prefix) {
			r.target = append(r.target, filepath.Join(filepath.Dir(r.target[0]), name))
		}
	}
	return nil
}

// supervise runs a command, sends it signals, and returns its exit status as an error.
func supervise(cmd *exec.Cmd, signals <-chan os.Signal) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case sig := <-signals:
			if !fromTerminal(sig) {
				_ = cmd.Process.Signal(sig) // It may have just ended.
			}
		case err := <-done:
			if exit, ok := errors.AsType[*exec.ExitError](err); ok {
				return statusOf(exit.ProcessState)
			}
			return err
		}
	}
}

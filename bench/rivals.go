package main

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

//go:embed yardstick/kernels.cu yardstick/main.cu yardstick/cub.cu yardstick/peers.py more/*.cu suite/*
var rivalSources embed.FS

// The programs that time the twins, by their main files.
const (
	yardstickProgram = "yardstick/main.cu"
	cubProgram       = "yardstick/cub.cu"
	peersProgram     = "yardstick/peers.py"
	moreProgram      = "more/more.cu"
	suiteProgram     = "suite/ref.cu"
	extraProgram     = "suite/extra.cu"
	furtherProgram   = "suite/further.cu"
	unseenProgram    = "suite/unseen.cu"
	quantizedProgram = "suite/quantized.cu"
	hostProgram      = "more/host.cu"
	startProgram     = "more/start.cu"
)

// rivals builds and runs programs. Their sources go in src. Each one's binary
// stays in dir, and one that is there already is not made again.
type rivals struct {
	src, dir string
	programs []string
}

// binary returns an absolute path, which is not sought along PATH.
func (r rivals) binary(program string) string {
	path, _ := filepath.Abs(filepath.Join(r.dir, strings.TrimSuffix(filepath.Base(program), filepath.Ext(program))+".exe"))
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// build compiles the programs side by side.
func (r rivals) build() error {
	if err := cmp.Or(os.CopyFS(r.src, rivalSources), os.MkdirAll(r.dir, 0o755)); err != nil {
		return err
	}
	var wg sync.WaitGroup
	errs := make([]error, len(r.programs))
	for i, program := range r.programs {
		if exe := r.binary(program); program != peersProgram && !exists(exe) {
			wg.Go(func() {
				_, errs[i] = execute(exec.Command(nvcc(), "-O3", "-arch=native", filepath.Join(r.src, program), "-lcuda", "-o", exe))
			})
		}
	}
	wg.Wait()
	return cmp.Or(errs...)
}

func nvcc() string {
	for _, root := range []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), "/usr/local/cuda"} {
		if path, err := exec.LookPath(filepath.Join(root, "bin", "nvcc")); root != "" && err == nil {
			return path
		}
	}
	return "nvcc"
}

// run runs the programs in turn, and adds their figures by name.
func (r rivals) run(figures samples, checksums map[string]checksum) error {
	var errs []error
	for _, program := range r.programs {
		text, err := r.output(program)
		if err := cmp.Or(err, parseFigures(string(text), figures, checksums)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", program, err))
		}
	}
	return errors.Join(errs...)
}

// suiteLine matches the name and the time that start a line of suite/harness.cuh.
var suiteLine = regexp.MustCompile(`(?m)^(\w+ \S+) `)

func (r rivals) output(program string) ([]byte, error) {
	switch exe := r.binary(program); program {
	case peersProgram:
		return execute(exec.Command("python3", filepath.Join(r.src, program)))
	case startProgram:
		ms, err := timeStart(exe)
		if err != nil {
			return nil, err
		}
		return fmt.Appendln(nil, "host/"+startFigure, ms, "ms"), nil
	case suiteProgram, extraProgram, furtherProgram, unseenProgram, quantizedProgram:
		return suiteOutput(program, func(args ...string) ([]byte, error) { return execute(exec.Command(exe, args...)) })
	default:
		return execute(exec.Command(exe))
	}
}

// suiteOutput returns the figures of a program that uses suite/harness.cuh. One
// twin's failure ends the process, so after that each gets a process of its own.
func suiteOutput(program string, run func(args ...string) ([]byte, error)) ([]byte, error) {
	text, err := run()
	if err != nil {
		g := kernelGroups[slices.IndexFunc(kernelGroups, func(g group) bool { return g.program == program })]
		for _, b := range g.benchmarks {
			line, failed := run("^" + b.name + "$")
			if failed != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", b.name, failed))
			}
			text = append(text, line...)
		}
	}
	return suiteLine.ReplaceAll(text, []byte("kernel/$1 ms ")), err
}

func execute(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd.Path, err, &stderr)
	}
	return out, nil
}

// parseFigures reads lines of the form "name value unit [checksum]", and skips comments.
func parseFigures(text string, figures samples, checksums map[string]checksum) error {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(line, "#") {
			continue
		}
		if len(fields) == 4 {
			checksums[fields[0]] = checksum(fields[3])
			fields = fields[:3]
		}
		value, err := strconv.ParseFloat(fields[min(1, len(fields)-1)], 64)
		if err != nil || len(fields) != 3 || !(value > 0) {
			return fmt.Errorf("%q is not a name, a positive value and a unit", line)
		}
		figures[fields[0]] = append(figures[fields[0]], value)
	}
	return nil
}

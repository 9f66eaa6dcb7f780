package randprog

import (
	"bytes"
	_ "embed"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	//go:embed input.go
	inputSource string
	//go:embed testdata/gpu.go
	gpuSource string
	//go:embed testdata/block.go
	blockSource string
	//go:embed testdata/run.go
	runSource string
)

// loopHeader matches a for statement up to the brace that opens its body.
var loopHeader = regexp.MustCompile(`(?m)^(\w+:)?\t*for .*\{( // .*)?$`)

// RunWithGo builds programs with the go command, in a folder that it may fill,
// and returns the outcome of each of their inputs. Nothing of Weft takes part:
// a small stand-in replaces package gpu.
func RunWithGo(dir string, programs []*Program) ([][]Outcome, error) {
	files := map[string]string{
		"go.mod":               "module github.com/weft-gpu/weft\n\ngo 1.26\n",
		"main.go":              "package main\n\nimport \"github.com/weft-gpu/weft/programs\"\n\nfunc main() { programs.Main() }\n",
		"gpu/gpu.go":           gpuSource,
		"gpu/block.go":         blockSource,
		"randprog/input.go":    inputSource,
		Package + "/common.go": Common,
	}
	var table strings.Builder
	inputs := make([][]Input, len(programs))
	for i, p := range programs {
		files[Package+"/"+p.File] = loopHeader.ReplaceAllStringFunc(p.Source, func(header string) string {
			return strings.TrimSuffix(header, Unordered) + " gpu.Tick()"
		})
		fmt.Fprintf(&table, "\t{%q, %d, bind(%s)},\n", p.Kernel, p.Mode, p.Kernel)
		inputs[i] = p.Inputs
	}
	files[Package+"/run.go"] = fmt.Sprintf("%s\nvar kernels = []kernel{\n%s}\n", runSource, table.String())
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return nil, err
		}
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			return nil, err
		}
	}

	// Without optimisation the build is quicker, and a panic's line is exact.
	binary := filepath.Join(dir, "reference.exe")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s",
		"-gcflags=./programs=-N -l -dwarf=false", "-o", binary, ".")
	build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off", "GOFLAGS=")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build: %w\n%s", err, out)
	}

	var stdin, stdout, stderr bytes.Buffer
	if err := gob.NewEncoder(&stdin).Encode(inputs); err != nil {
		return nil, err
	}
	run := exec.Command(binary)
	run.Stdin, run.Stdout, run.Stderr = &stdin, &stdout, &stderr
	if err := run.Run(); err != nil {
		return nil, fmt.Errorf("running the programs: %w\n%.2000s", err, stderr.Bytes())
	}
	var outcomes [][]Outcome
	err := gob.NewDecoder(&stdout).Decode(&outcomes)
	return outcomes, err
}

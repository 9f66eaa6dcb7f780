// Package toolkit runs the programs of NVIDIA's toolkit, where they are installed.
// Weft needs none of them. With them it checks a user's PTX, and shows machine code.
package toolkit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/weft-gpu/weft/internal/bundle"
)

var (
	// ErrNotFound says that a program isn't installed.
	ErrNotFound = errors.New("not found")
	// ErrUnknown says that ptxas can't judge a module, since it doesn't know the version or the GPU.
	ErrUnknown = errors.New("this ptxas doesn't know the GPU or the version of PTX")
)

// Find returns the path of a program such as "ptxas". Like the libraries, it is
// never found under WEFT_CUDA=off.
func Find(name string) (string, error) {
	if os.Getenv("WEFT_CUDA") == "off" {
		return "", fmt.Errorf("%s %w: WEFT_CUDA=off", name, ErrNotFound)
	}
	var candidates []string
	for _, v := range []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"} {
		if root := os.Getenv(v); filepath.IsAbs(root) {
			candidates = append(candidates, filepath.Join(root, "bin", name))
		}
	}
	for _, c := range append(candidates, name, "/usr/local/cuda/bin/"+name, "/opt/cuda/bin/"+name) {
		if path, err := exec.LookPath(c); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s %w: install the CUDA toolkit, and set CUDA_HOME if it is in an unusual place", name, ErrNotFound)
}

// Assembler is the path of a ptxas.
type Assembler string

// FindAssembler returns the ptxas that Find does.
func FindAssembler() (Assembler, error) {
	path, err := Find("ptxas")
	return Assembler(path), err
}

// Assemble compiles a module for a GPU, as a driver would. An error has the log.
func (a Assembler) Assemble(module string, gpu bundle.Target, flags ...string) (cubin []byte, log string, err error) {
	err = inScratch("kernel.ptx", []byte(module), func(dir string) error {
		cmd := exec.Command(string(a), append([]string{"-arch=" + gpu.String(), "-o", "kernel.cubin", "kernel.ptx"}, flags...)...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		switch log = strings.TrimSpace(string(out)); {
		case err == nil:
			cubin, err = os.ReadFile(filepath.Join(dir, "kernel.cubin"))
			return err
		case strings.Contains(log, "Unsupported .version") || strings.Contains(log, "for option 'gpu-name'"):
			return fmt.Errorf("%w: %s", ErrUnknown, log)
		case log == "":
			return fmt.Errorf("%s: %w", a, err)
		}
		return errors.New(log)
	})
	return cubin, log, err
}

// Check returns an error if the target that a module states can't load it.
func (a Assembler) Check(module string) error {
	gpu := bundle.TargetOf(module)
	gpu.Arch = max(gpu.Arch, oldestGPU) // Instructions are still held to the module's target.
	_, _, err := a.Assemble(module, gpu, "-O0")
	return err
}

// oldestGPU is the oldest that the ptxas of both CUDA 12 and 13 knows.
const oldestGPU = 75

// Disassemble returns the SASS of a cubin, with the source lines that it came from.
func Disassemble(cubin []byte) (sass string, err error) {
	tool, err := Find("nvdisasm")
	if err != nil {
		return "", err
	}
	err = inScratch("kernel.cubin", cubin, func(dir string) error {
		var stderr bytes.Buffer
		cmd := exec.Command(tool, "--print-code", "--print-line-info", "kernel.cubin")
		cmd.Dir, cmd.Stderr = dir, &stderr
		out, err := cmd.Output()
		if sass = string(out); err != nil {
			return fmt.Errorf("nvdisasm: %w\n%s", err, bytes.TrimSpace(stderr.Bytes()))
		}
		return nil
	})
	return sass, err
}

// inScratch calls do with a temporary folder that holds one file.
func inScratch(name string, content []byte, do func(dir string) error) error {
	dir, err := os.MkdirTemp("", "weft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
		return err
	}
	return do(dir)
}

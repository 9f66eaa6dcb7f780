// Package doctor finds out what Weft can use on this machine, and what is wrong
// with the rest.
package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/nvrtc"
	"github.com/weft-gpu/weft/sys/cu"
	"github.com/weft-gpu/weft/sys/nvjitlink"
	sysnvrtc "github.com/weft-gpu/weft/sys/nvrtc"
)

// Status is the outcome of a check.
type Status string

// Only Failed keeps programs from running.
const (
	OK      Status = "ok"
	Absent  Status = "absent"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Check is what was found out about one thing.
type Check struct {
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Version string `json:"version,omitempty"`
	Path    string `json:"path,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Advice says how to mend it, and Tried where a library was sought.
	Advice string   `json:"advice,omitempty"`
	Tried  []string `json:"tried,omitempty"`
}

// Run makes every check. The last runs a kernel on the device that cuda.Open takes.
func Run() []Check {
	driver, driverVersion := library("driver", cu.Load, cuda.DriverVersion, Failed)
	checks := []Check{driver}
	var devices []cuda.Device
	if driver.Status == OK { // The GPUs come first, since they decide which libraries load.
		var found []Check
		found, devices = gpus()
		checks = append(checks, found...)
	}

	compiler, compilerVersion := library("NVRTC", sysnvrtc.Load, nvrtc.Version, Warning)
	linker, linkerVersion := library("nvJitLink", nvjitlink.Load, nvrtc.LinkerVersion, Warning)
	if linker.Status == OK && compiler.Status == OK && linkerVersion.Compare(compilerVersion) < 0 {
		linker.Status = Warning
		linker.Detail = fmt.Sprintf("older than NVRTC %v, whose output it may not read", compilerVersion)
		linker.Advice = "Install both from one toolkit, or set WEFT_LIBNVJITLINK."
	}

	if driver.Status == OK && compiler.Status == OK {
		matchCompiler(&compiler, compilerVersion, driverVersion, devices)
	}
	checks = append(checks, compiler, linker)
	checks = append(checks, otherLibraries(devices)...)
	return append(checks, cache(), kernel())
}

// Healthy reports whether no check failed.
func Healthy(checks []Check) bool {
	return !slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failed })
}

// library loads one. If it is there but unusable, its status is broken.
func library(name string, load func() (string, error), version func() (nvrtc.Release, error), broken Status) (Check, nvrtc.Release) {
	c := Check{Name: name, Status: OK}
	var (
		release nvrtc.Release
		err     error
	)
	if c.Path, err = load(); err == nil && version != nil {
		if release, err = version(); err == nil {
			c.Version = release.String()
		}
	}
	if err == nil {
		return c, release
	}
	c.Status, c.Detail = broken, err.Error()
	if errors.Is(err, ffi.ErrNotFound) {
		c.Status = Absent
	}
	if e, ok := errors.AsType[*ffi.LoadError](err); ok {
		c.Detail, c.Advice = e.Reason, e.Advice
		for _, a := range e.Tried {
			c.Tried = append(c.Tried, fmt.Sprintf("%s: %v", a.Place, a.Err))
		}
	}
	return c, release
}

// gpus also returns the GPUs that Weft can use.
func gpus() ([]Check, []cuda.Device) {
	devices, err := cuda.Devices()
	if err != nil {
		return []Check{{Name: "GPU", Status: Failed, Detail: err.Error(), Advice: "See whether nvidia-smi works. After a driver update, reboot."}}, nil
	}
	if len(devices) == 0 {
		c := Check{Name: "GPU", Status: Absent, Detail: "the driver sees none", Advice: "In a container, give access to the GPU (docker run --gpus all)."}
		if v, ok := os.LookupEnv("CUDA_VISIBLE_DEVICES"); ok {
			c.Advice = fmt.Sprintf("CUDA_VISIBLE_DEVICES is %q: unset it to see every GPU.", v)
		}
		return []Check{c}, nil
	}
	var checks []Check
	usable := slices.DeleteFunc(slices.Clone(devices), func(d cuda.Device) bool { return d.Arch() < driver.MinArch })
	for _, d := range devices {
		detail := fmt.Sprintf("%s, compute capability %d.%d, %d MiB", d.Name(), d.Arch()/10, d.Arch()%10, d.Memory()>>20)
		c := Check{Name: fmt.Sprintf("GPU %d", d.Ordinal()), Status: OK, Detail: detail}
		if !slices.Contains(usable, d) {
			instead := "cpu"
			if c.Status = Failed; len(usable) > 0 {
				c.Status, instead = Warning, strconv.Itoa(usable[0].Ordinal())
			}
			c.Advice = fmt.Sprintf("Weft needs compute capability %d.%d or later. Set WEFT_DEVICE=%s.", driver.MinArch/10, driver.MinArch%10, instead)
		}
		checks = append(checks, c)
	}
	return checks, usable
}

// matchCompiler notes where NVRTC doesn't suit the driver or a GPU.
func matchCompiler(c *Check, compiler, driver nvrtc.Release, devices []cuda.Device) {
	for _, d := range devices {
		if _, err := nvrtc.TargetFor(d.Arch(), driver); err != nil {
			c.Status, c.Detail, c.Advice = Warning, fmt.Sprintf("it can't compile for %v", d), err.Error()
			return
		}
	}
	if compiler.Compare(driver) > 0 {
		c.Status, c.Detail = Warning, "newer than the driver, which may refuse its PTX; kernels in Go don't need it"
		c.Advice = "To load PTX from CUDA C++, update the driver or install an older NVRTC."
	}
}

func cache() Check {
	dir := nvrtc.DefaultCache()
	if dir == nil {
		return Check{Name: "cache", Status: Absent, Detail: "each process compiles afresh", Advice: "Set WEFT_CACHE to a folder."}
	}
	entries, size, err := dir.Usage()
	c := Check{Name: "cache", Status: OK, Path: dir.Dir, Detail: fmt.Sprintf("%d entries, %.1f MiB", entries, float64(size)/(1<<20))}
	if err := cmp.Or(err, writable(dir.Dir)); err != nil {
		c.Status, c.Detail, c.Advice = Warning, err.Error(), "Set WEFT_CACHE to a folder that can be written."
	}
	return c
}

func writable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, "doctor-")
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/doctor"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

// report runs a command in this process, and checks its status and that it
// prints each of want, however that is spaced.
func report(t *testing.T, status int, line string, want ...string) []byte {
	t.Helper()
	var out strings.Builder
	if got := weft(strings.Fields(line), &out, &out); got != status {
		t.Errorf("%s: exit status %d, want %d\n%s", line, got, status, &out)
	}
	for _, text := range want {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), text) {
			t.Errorf("%s printed no %q:\n%s", line, text, &out)
		}
	}
	return []byte(out.String())
}

func TestDoctorRunsAKernel(t *testing.T) {
	t.Setenv("WEFT_CACHE", t.TempDir())
	devices := devicetest.Devices(t)
	var got struct {
		OK     bool
		Checks []doctor.Check
	}
	if err := json.Unmarshal(report(t, 0, "doctor -json"), &got); err != nil {
		t.Fatal(err)
	}
	want := doctor.Check{Name: "kernel", Status: doctor.OK, Detail: "ran on " + devices[len(devices)-1].String()}
	if last := got.Checks[len(got.Checks)-1]; !got.OK || last.Status != want.Status || last.Detail != want.Detail {
		t.Errorf("got %+v, want it to end in %+v", got, want)
	}
	report(t, 2, "doctor extra", `unexpected argument "extra"`)
}

func TestDoctorSaysWhatIsWrong(t *testing.T) {
	for name, tt := range map[string]struct {
		config standin.Config
		status int
		want   []string
	}{
		"switched off": {
			standin.Config{Env: []string{"WEFT_CUDA=off"}}, 0,
			[]string{"driver absent WEFT_CUDA=off", "NVRTC absent", "kernel ok ran on CPU"},
		},
		"stub": {
			standin.Config{Init: cu.CUDA_ERROR_STUB_LIBRARY}, 1,
			[]string{"driver failed", "toolkit's stub", "kernel failed"},
		},
		"hidden GPU and unwritable cache": {
			standin.Config{Devices: -1, Env: []string{"CUDA_VISIBLE_DEVICES=", "WEFT_CACHE=" + os.DevNull + "/cache"}}, 0,
			[]string{"driver ok 13.0", `CUDA_VISIBLE_DEVICES is ""`, "cache warning", "kernel ok ran on CPU"},
		},
		"driver that won't start": {
			standin.Config{Init: cu.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH}, 1,
			[]string{"GPU failed", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "reboot"},
		},
		"old GPU": {standin.Config{Arch: 61}, 1, []string{"GPU 0 failed Stand-in 0, compute capability 6.1", "needs compute capability 7.0"}},
		"mistyped variables": {
			standin.Config{Devices: -1, Env: []string{"WEFT_LIBNVRTC=/nonexistent", "WEFT_LIBCUFFT=/no/fft"}}, 0,
			[]string{"NVRTC warning", "/nonexistent: not there", "cuFFT warning", "/no/fft: not there"},
		},
		// The stand-in's kernels do nothing.
		"wrong result": {standin.Config{}, 1, []string{"GPU 0 ok Stand-in 0, compute capability 8.0", "kernel failed the square of 1 came out as 0"}},
	} {
		t.Run(name, func(t *testing.T) {
			tt.config.Env = append([]string{"WEFT_CACHE=off"}, tt.config.Env...)
			standin.Run(t, tt.config, func(*standin.Driver) { report(t, tt.status, "doctor", tt.want...) })
		})
	}
}

func TestDoctorNoticesMismatchedVersions(t *testing.T) {
	const linker = "int nvJitLinkVersion(int *major, int *minor) { *major = 12; *minor = 1; return 0; }"
	const compiler = `int nvrtcVersion(int *major, int *minor) { *major = 13; *minor = 0; return 0; }
		int nvrtcGetNumSupportedArchs(int *n) { *n = 1; return 0; }
		int nvrtcGetSupportedArchs(int *archs) { *archs = 80; return 0; }`
	standin.Isolate(t, func() []string {
		return []string{
			"WEFT_CACHE=off",
			"WEFT_LIBCUDA=" + standin.Build(t, standin.Config{Version: 12040}),
			"WEFT_LIBNVRTC=" + standin.BuildLibrary(t, "libnvrtc.so.13", compiler),
			"WEFT_LIBCUBLAS=" + standin.BuildLibrary(t, "libcublas.so.13", "int cublasGetProperty(int which, int *v) { *v = 13; return 0; }"),
			"WEFT_LIBNVJITLINK=" + standin.BuildLibrary(t, "libnvJitLink.so.12", linker),
		}
	}, func() {
		report(t, 1, "doctor", "NVRTC warning 13.0", "CUDA 12.4 loads nothing from NVRTC 13.0", "nvJitLink warning 12.1", "older than NVRTC 13.0",
			"cuBLAS warning", "is for CUDA 13, and the driver is for CUDA 12.4")
	})
}

func TestDevicesListsEachGPUAndTheCPU(t *testing.T) {
	standin.Run(t, standin.Config{Devices: 2, Arch: 86}, func(*standin.Driver) {
		report(t, 0, "devices", "0 Stand-in 0 8.6 256 MiB 4 0000:01:00.0 GPU-11111111-", "1 Stand-in 1 8.6", "cpu CPU -")
		var got []deviceReport
		if err := json.Unmarshal(report(t, 0, "devices -json"), &got); err != nil {
			t.Fatal(err)
		}
		want := deviceReport{"1", "Stand-in 1", 86, 256 << 20, 4, "GPU-22222222-2222-2222-2222-222222222222", "0000:02:00.0"}
		if len(got) != 3 || got[1] != want || got[2].ID != "cpu" {
			t.Errorf("got %+v", got)
		}
	})
}

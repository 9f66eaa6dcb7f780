package cu_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func wantError(t *testing.T, err, target error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatal("no error")
	}
	if target != nil && !errors.Is(err, target) {
		t.Errorf("error doesn't match %q: %v", target, err)
	}
	if errors.Is(err, cu.ErrNotFound) && !errors.Is(target, cu.ErrNotFound) {
		t.Errorf("a broken driver passes for an absent one: %v", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q: %v", part, err)
		}
	}
}

func TestSwitchTurnsCUDAOff(t *testing.T) {
	standin.Run(t, standin.Config{Env: []string{"WEFT_CUDA=off"}}, func(*standin.Driver) {
		wantError(t, cu.Init(0), cu.ErrNotFound, "WEFT_CUDA=off")
		if cu.Has("cuInit") || cu.CUDA_ERROR_NO_DEVICE.Error() != "CUDA_ERROR_NO_DEVICE" {
			t.Error("the driver answered")
		}
	})
}

func TestBrokenDriverIsNotTakenForAbsent(t *testing.T) {
	for name, tt := range map[string]struct {
		config standin.Config
		target error
		want   string
	}{
		"stub":            {standin.Config{Init: cu.CUDA_ERROR_STUB_LIBRARY}, cu.ErrStub, "libcuda.so.1: this is the CUDA toolkit's stub"},
		"too old":         {standin.Config{Version: 11080}, nil, "CUDA 11.8, and 12.0"},
		"other library":   {standin.Config{Missing: []string{"cuDriverGetVersion"}}, nil, "not a CUDA driver"},
		"wrong override":  {standin.Config{Env: []string{"WEFT_LIBCUDA=/no/such/libcuda.so.1"}}, nil, `WEFT_LIBCUDA is "/no/such/libcuda.so.1"`},
		"not a library":   {standin.Config{Env: []string{"WEFT_LIBCUDA=" + os.DevNull}}, nil, os.DevNull},
		"misspelt switch": {standin.Config{Env: []string{"WEFT_CUDA=of"}}, nil, "must be on or off"},
	} {
		t.Run(name, func(t *testing.T) {
			standin.Run(t, tt.config, func(*standin.Driver) { wantError(t, cu.Init(0), tt.target, tt.want) })
		})
	}
}

func TestStubFirstOnThePathIsPassedOver(t *testing.T) {
	standin.Isolate(t, func() []string {
		stub := standin.Build(t, standin.Config{Init: cu.CUDA_ERROR_STUB_LIBRARY})
		if err := os.Rename(stub, strings.TrimSuffix(stub, ".1")); err != nil {
			t.Fatal(err)
		}
		driver := standin.Build(t, standin.Config{})
		return []string{"LD_LIBRARY_PATH=" + filepath.Dir(stub) + ":" + filepath.Dir(driver), "WANT=" + driver}
	}, func() {
		if path, err := cu.Load(); err != nil || path != os.Getenv("WANT") {
			t.Errorf("loaded %q, %v; want %q", path, err, os.Getenv("WANT"))
		}
	})
}

func TestOldDriverFailsOnlyNewCalls(t *testing.T) {
	standin.Run(t, standin.Config{Version: 12000}, func(d *standin.Driver) {
		err := cu.MemAdvise_v2(1, 2, cu.CU_MEM_ADVISE_SET_READ_MOSTLY, cu.CUmemLocation{})
		wantError(t, err, errors.ErrUnsupported, "cuMemAdvise_v2", "CUDA 12.2", os.Getenv("WEFT_LIBCUDA"))
		if e, ok := errors.AsType[*cu.SymbolError](err); !ok || e.Since != 12020 {
			t.Errorf("error is %#v", err)
		}
		if cu.Has("cuMemAdvise_v2") || !cu.Has("cuMemAdvise") {
			t.Error("Has is wrong")
		}
		if err := cu.MemAdvise(1, 2, cu.CU_MEM_ADVISE_SET_READ_MOSTLY, cu.CU_DEVICE_CPU); err != nil || d.Last() != "1 2 1 device -1" {
			t.Errorf("the older call got %q, %v", d.Last(), err)
		}
	})
}

package nvjitlink_test

import (
	"testing"

	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/nvjitlink"
)

func TestLibraryWithOnlyVersionedSymbols(t *testing.T) {
	const source = `
		int __nvJitLinkCreate_12_0(long *handle) { *handle = 120; return 0; }
		int __nvJitLinkCreate_12_1(long *handle) { *handle = 121; return 0; }`
	standin.Isolate(t, func() []string {
		return []string{"WEFT_LIBNVJITLINK=" + standin.BuildLibrary(t, "libnvJitLink.so.12", source)}
	}, func() {
		var handle nvjitlink.Handle
		if err := nvjitlink.Create(&handle, 0, nil); err != nil || handle != 121 {
			t.Errorf("Create gave %d, %v", handle, err)
		}
		if major, minor, err := nvjitlink.Release(); major != 12 || minor != 1 || err != nil {
			t.Errorf("Release gave %d.%d, %v", major, minor, err)
		}
	})
}

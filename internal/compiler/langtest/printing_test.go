package langtest

import (
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

const (
	wantStdout = `ints -1 65535 1099511627776 9223372036854775808 1 true
0.1 1e+21 -Inf (1-2i)
1 1ab1
    1|2.50  |ff|"weft"|世|uint8|  é|%|false
 0
  1
"50%" \ */ ??/ warp-weft ` + `

`
	wantStderr = "built in 1 -1.5 false\n12\n"
)

// Only a process of its own can catch what the built-in println writes.
func TestPrintingGivesGosText(t *testing.T) {
	check := func(t *testing.T, stdout, stderr string) {
		t.Helper()
		if !strings.HasPrefix(stdout, wantStdout) || !strings.HasPrefix(stderr, wantStderr) {
			t.Errorf("got\n%s%s\nwant\n%s%s", stdout, stderr, wantStdout, wantStderr)
		}
	}
	if isChild() {
		eachDeviceTarget(t, func(t *testing.T, d *deviceTarget) { mustRun(t, d, "printing", 1, 1, 1) })
		return
	}
	eachSimTarget(t, func(t *testing.T, h *simTarget) {
		mustRun(t, h, "printing", 1, 1, 1)
		check(t, h.last.Stdout, h.last.Stderr)
	})
	for _, d := range devicetest.Devices(t) {
		t.Run(devicetest.Name(d), func(t *testing.T) {
			stdout, stderr := inChild(t, d)
			check(t, stdout, stderr)
		})
	}
}

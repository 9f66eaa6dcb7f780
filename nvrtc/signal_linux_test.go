package nvrtc

import (
	"os"
	"os/signal"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// With the handlers that NVRTC leaves behind, such a signal ends the process.
func TestSignalsStillReachGoAfterACompile(t *testing.T) {
	mustCompile(t, Source{Text: trivial}, PTX(80))
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	got := make(chan os.Signal, 1)
	defer signal.Stop(got)
	for _, sig := range []unix.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGXFSZ} {
		signal.Notify(got, sig)
		if err := unix.Tgkill(os.Getpid(), unix.Gettid(), sig); err != nil {
			t.Fatal(err)
		}
		if s := <-got; s != sig {
			t.Errorf("got %v, want %v", s, sig)
		}
	}
}

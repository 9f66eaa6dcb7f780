package nvrtc

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// A child that starts meanwhile would inherit another limit.
func TestStackLimitHoldsWhileNVRTCRuns(t *testing.T) {
	testenv.NVRTC(t)
	testenv.NVJitLink(t)
	limit := func() (l unix.Rlimit) {
		if err := unix.Getrlimit(unix.RLIMIT_STACK, &l); err != nil {
			t.Fatal(err)
		}
		return l
	}
	before := limit()
	if before.Cur == before.Max {
		t.Skip("the limit can't rise")
	}
	done := make(chan error, 1)
	go func() {
		_, err := Link([]Input{{Format: FormatCUDA, Data: []byte(trivial)}}, Cubin(80), LinkOptions{LTO: true})
		done <- err
	}()
	seen := before
	for len(done) == 0 && seen == before {
		seen = limit()
	}
	if err := <-done; err != nil || seen != before {
		t.Errorf("the limit went from %d to %d, and the error is %v", before.Cur, seen.Cur, err)
	}
}

func TestTheCallerMayStillLiftTheStackLimit(t *testing.T) {
	if out := mustCompile(t, Source{Text: trivial, Options: []string{"--modify-stack-limit=true"}}, PTX(75)); out.Log != "" {
		t.Error(out.Log)
	}
}

package simdev

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/ptxsim"
)

func TestATrapFailsLaterLaunchesAndClose(t *testing.T) {
	d := open()
	f, loadErr := d.Load(&backend.Program{Kernel: &abi.Kernel{Name: "k", Variants: []abi.Variant{{Entry: "k"}}}, PTX: bundle.Plain(".entry k() { st.global.u32 [64], 1; }")})
	s, streamErr := d.NewStream(backend.StreamConfig{})
	if err := errors.Join(loadErr, streamErr); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(s.Launch(f, &backend.Launch{}), s.Sync()); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{s.Launch(f, &backend.Launch{}), d.Close()} {
		if trap, ok := errors.AsType[*ptxsim.Trap](err); !ok || trap.Kind != ptxsim.OutOfBounds || !errors.Is(err, backend.ErrContextLost) {
			t.Errorf("got the error %v, want the trap", err)
		}
	}
}

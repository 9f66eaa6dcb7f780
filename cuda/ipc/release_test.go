package ipc

import (
	"bytes"
	"os"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
)

// The files are handles that the first release exported on the stand-in driver,
// and are never rewritten. Only the driver's own part, which dies with its
// process, is taken from a live export.
func TestHandlesOfTheFirstReleaseOpen(t *testing.T) {
	OnStandIn(t, func(_ *standin.Driver, c, _ *cuda.Context) {
		kept := func(name string, live *Export) (h Handle) {
			OK(t, h.UnmarshalText(bytes.TrimSpace(Try(os.ReadFile("testdata/"+name)).Must(t))))
			h.body.Driver = live.Handle().body.Driver
			return h
		}
		s := c.Stream()
		whole := Try(Clone(s, Try(cuda.Upload(s, Count(0, 100))).Must(t))).Must(t)
		view := Try(OpenSlice[uint32](c, kept("slice.handle", Try(ExportSlice(whole)).Must(t)))).Must(t)
		WantElems(t, s, view, Count(10, 20))
		WantError(t, view.Set(s, 0, 1), nil, "read-only")

		event := Try(OpenEvent(c, kept("event.handle", Try(ExportEvent(Try(NewEvent(c)).Must(t))).Must(t)))).Must(t)
		OK(t, s.WaitFor(event))
	})
}

package driver_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/standin"
)

// withVariants gives a kernel a variant for aligned slices, and a plain one.
func withVariants(c *cudaimpl.Code) {
	c.Kernel.Steps = []cudaimpl.Step{{Op: cudaimpl.Signed, X: 48, Y: 8}}
	c.Kernel.Variants = []cudaimpl.Variant{
		{Entry: "k_fast", Conditions: []cudaimpl.Condition{{Test: cudaimpl.Multiple, N: 16}}}, {Entry: "k_plain"}, {Entry: "k"},
	}
	text := ".version 7.0\n.target sm_70\n"
	for _, v := range c.Kernel.Variants {
		text += "\n.visible .entry " + v.Entry + "(.param .u64 p)\n{\n\tret;\n}\n"
	}
	c.PTX = bundle.Plain(text)
}

func TestTheTraceNamesEachLaunchsVariant(t *testing.T) {
	standin.Run(t, standin.Config{}, func(*standin.Driver) {
		s, k := open(t).Stream(), kernel(withVariants)
		x, err := cuda.Alloc[int32](s, 8)
		ok(t, err)
		var log strings.Builder
		cuda.SetLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		ok(t, k.Launch(s, cuda.Threads(1), args{x}))
		ok(t, k.Launch(s, cuda.Threads(1), args{x.Slice(1, 8)}))
		ok(t, k.Launch(s, cuda.Threads(1<<30), args{x}))
		cuda.SetLogger(nil)
		for _, want := range []string{
			"msg=launch kernel=k variant=fast\n",
			`variant=plain missed="fast assumes that the address of x is a multiple of 16: the remainder is 4"`,
			`variant=general missed="the grid has 1073741824 threads`,
		} {
			if !strings.Contains(log.String(), want) {
				t.Errorf("the log lacks %q:\n%s", want, &log)
			}
		}
	})
}

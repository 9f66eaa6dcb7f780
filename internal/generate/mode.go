package generate

import (
	"errors"
	"slices"
)

// PTXMode says whether to embed the PTX of the CUDA C++ that kernels call. Without it, that
// is compiled at run time. It is a flag.Value.
type PTXMode int

const (
	// AsBefore is Off for files that were generated so, and otherwise Auto.
	AsBefore PTXMode = iota
	// Auto embeds PTX if NVRTC is found.
	Auto
	// Require fails where Auto would leave PTX out.
	Require
	// Off embeds none.
	Off
)

var modeNames = []string{"", "auto", "require", "off"}

func (m PTXMode) String() string { return modeNames[m] }

// Set parses a mode's name.
func (m *PTXMode) Set(name string) error {
	i := slices.Index(modeNames, name)
	if i <= 0 {
		return errors.New("want auto, require or off")
	}
	*m = PTXMode(i)
	return nil
}

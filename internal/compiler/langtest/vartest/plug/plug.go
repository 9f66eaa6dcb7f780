// Package plug sets another package's variables as it is initialized.
package plug

import (
	_ "unsafe" // for go:linkname

	"github.com/weft-gpu/weft/internal/compiler/langtest/vartest/settings.v1"
)

//go:linkname hidden github.com/weft-gpu/weft/internal/compiler/langtest/vartest/settings%2ev1.hidden
var hidden int

func init() { settings.Table[0], hidden = 5, 7 }

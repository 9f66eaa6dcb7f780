package launcher

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/weft-gpu/weft/internal/stale"
)

// Format is the version of the generated files, and of the API of package
// cudaimpl that they use.
const Format = 2

func head(content []byte) []byte { return content[:min(len(content), 4096)] }

// Preamble returns what precedes the package clause of a generated Go file.
func Preamble(ptxOff bool, constraint string) string {
	text := fmt.Sprintf("%s\n// Format %d", stale.Header, Format)
	if ptxOff {
		text += ", -ptx=off"
	}
	text += ".\n\n"
	if constraint != "" {
		text += "//go:build " + constraint + "\n\n"
	}
	return text
}

var formatLine = regexp.MustCompile(`(?m)^// Format (\d+)(, -ptx=off)?`)

// ReadPreamble returns what Preamble recorded, or zeros.
func ReadPreamble(content []byte) (format int, ptxOff bool) {
	m := formatLine.FindSubmatch(head(content))
	if m == nil {
		return 0, false
	}
	format, _ = strconv.Atoi(string(m[1])) // Out of range gives the largest int.
	return format, len(m[2]) > 0
}

package extern

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/compiler/ptx"
)

var complaint = regexp.MustCompile(`line (\d+); (?:error|fatal) *: (.*)`)

// blame puts ptxas's complaints at the //weft:ptx lines that they are about. It returns nil if they are about none.
func blame(module string, log error) error {
	lines := strings.Split(module, "\n")
	var found []string
	for _, m := range complaint.FindAllStringSubmatch(log.Error(), -1) {
		n, _ := strconv.Atoi(m[1])
		if at, ok := ptx.UsersLine(lines, n-1); ok {
			text := fmt.Sprintf("%s:%d: %s\n\t\t%s", at.File, at.Number, m[2], strings.TrimSpace(lines[n-1]))
			if !slices.Contains(found, text) { // Each call has a copy.
				found = append(found, text)
			}
		}
	}
	if found == nil {
		return nil
	}
	head := fmt.Sprintf("ptxas refuses its //weft:ptx for %v and version %v:", bundle.TargetOf(module), bundle.VersionOf(module))
	return errors.New(head + "\n\t" + strings.Join(found, "\n\t"))
}

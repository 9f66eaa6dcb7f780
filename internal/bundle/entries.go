package bundle

import "strings"

// The compiler writes these around each entry. All between them is indented, or a label.
const entryStart, entryEnd = "\n.visible .entry ", "\n}\n"

// WithOnlyEntry returns a module of the compiler's without its other entries, so that the driver doesn't assemble them.
func WithOnlyEntry(module, name string) string {
	var out strings.Builder
	for {
		start := strings.Index(module, entryStart)
		if start < 0 {
			break
		}
		length := strings.Index(module[start:], entryEnd)
		if length < 0 {
			break
		}
		end := start + length + len(entryEnd)
		if strings.HasPrefix(module[start+len(entryStart):], name+"(") {
			out.WriteString(module[:end])
		} else {
			out.WriteString(module[:start])
		}
		module = module[end:]
	}
	return out.String() + module
}

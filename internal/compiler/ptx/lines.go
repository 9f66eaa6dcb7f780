package ptx

import (
	"strconv"
	"strings"
)

// Line is a line of Go source, in a file that is named as in abi.Site.
type Line struct {
	File   string
	Number int
}

// Moved returns the module as Write would give it once lines have other numbers. It
// fails if that isn't clear, because two files have the same name in the module.
func (m Module) Moved(to map[Line]int) (_ Module, ok bool) {
	numbers := map[string][]string{}
	for _, file := range strings.Split(m.Text, "\n.file ")[1:] {
		number, name, _ := strings.Cut(strings.TrimSuffix(file, "\n"), " ")
		if numbers[name] = append(numbers[name], number); len(numbers[name]) > 1 {
			return m, false
		}
	}
	directives := map[string]string{}
	for from, line := range to {
		for _, file := range numbers[`"`+strings.Map(printable, from.File)+`"`] {
			old := ".loc " + file + " " + strconv.Itoa(from.Number) + " 0\n"
			if directives[old] != "" {
				return m, false
			}
			directives[old] = ".loc " + file + " " + strconv.Itoa(line) + " 0\n"
		}
	}
	var out strings.Builder
	out.Grow(len(m.Text))
	for line := range strings.Lines(m.Text) {
		if line[0] == '.' && directives[line] != "" {
			line = directives[line]
		}
		out.WriteString(line)
	}
	return Module{m.Target, out.String()}, true
}

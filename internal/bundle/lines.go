package bundle

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// place is a line of a Go file.
type place struct {
	file string
	line int
}

// lineTable has, in order, the places that a bundle's modules mention.
type lineTable struct {
	places []place
	index  map[place]int
}

func newLineTable(kernels []Kernel) *lineTable {
	t := &lineTable{index: map[place]int{}}
	for _, k := range kernels {
		for _, m := range k.Modules {
			for _, l := range findLocs(m.Text) {
				t.index[l.place] = 0
			}
		}
	}
	t.places = slices.SortedFunc(maps.Keys(t.index), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	for i, p := range t.places {
		t.index[p] = i
	}
	return t
}

func (t *lineTable) rows() []string {
	var rows []string
	for rest := t.places; len(rest) > 0; {
		file, last := rest[0].file, 0
		row := []byte(file + ":")
		for ; len(rest) > 0 && rest[0].file == file; rest = rest[1:] {
			row, last = strconv.AppendInt(append(row, ' '), int64(rest[0].line-last), 10), rest[0].line
		}
		rows = append(rows, string(row))
	}
	return rows
}

// parseLines returns the line of each place that rows has.
func parseLines(rows []string) []int {
	var lines []int
	for _, row := range rows {
		line := 0
		for field := range strings.FieldsSeq(row[strings.LastIndex(row, ":")+1:]) {
			step, _ := strconv.Atoi(field) // A wrong line only misleads a profiler.
			line += step
			lines = append(lines, line)
		}
	}
	return lines
}

// detach returns a module whose .loc directives have indices into lines, which has
// indices into the table. The text thus doesn't depend on the bundle's other modules.
func (t *lineTable) detach(module string) (text string, lines []int) {
	locs := findLocs(module)
	for _, l := range locs {
		lines = append(lines, t.index[l.place])
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	return renumber(module, locs, func(p place) int {
		i, _ := slices.BinarySearch(lines, t.index[p])
		return i
	}), lines
}

// attach undoes detach.
func attach(text string, lines, table []int) (module string, err error) {
	module = renumber(text, findLocs(text), func(p place) int {
		if p.line >= len(lines) || lines[p.line] >= len(table) {
			err = errMismatch
			return 0
		}
		return table[lines[p.line]]
	})
	return module, err
}

// loc is a .loc directive, whose line number is at text[start:end].
type loc struct {
	place
	start, end int
}

func findLocs(text string) []loc {
	var locs []loc
	files := map[string]string{}
	offset := 0
	for line := range strings.Lines(text) {
		offset += len(line)
		line = strings.TrimLeft(line, " \t")
		if rest, ok := strings.CutPrefix(line, ".file "); ok {
			number, name, _ := strings.Cut(rest, " ")
			files[number] = strings.Trim(name, "\"\n")
		} else if rest, ok := strings.CutPrefix(line, ".loc "); ok {
			file, rest, _ := strings.Cut(rest, " ")
			digits, _, _ := strings.Cut(rest, " ")
			if n, err := strconv.ParseUint(digits, 10, 31); err == nil {
				locs = append(locs, loc{place{file, int(n)}, offset - len(rest), offset - len(rest) + len(digits)})
			}
		}
	}
	for i := range locs { // A file may be named after its first use.
		locs[i].file = files[locs[i].file]
	}
	return locs
}

func renumber(text string, locs []loc, number func(place) int) string {
	out, done := make([]byte, 0, len(text)+len(locs)), 0
	for _, l := range locs {
		out, done = strconv.AppendInt(append(out, text[done:l.start]...), int64(number(l.place)), 10), l.end
	}
	return string(append(out, text[done:]...))
}

package launcher

import (
	"fmt"
	"strconv"
	"strings"
)

// originOf returns an expression for the origin of the record's i'th entry.
func (w *fileWriter) originOf(i int) string {
	if w.Record == nil {
		return w.impl() + ".Origin{}"
	}
	return fmt.Sprintf("%s(%d)", w.origin, i)
}

func (w *fileWriter) record() {
	if w.Record != nil {
		w.printf("\n// Hashes of the Go code that all this was made from, which a kernel's first launch checks.\n")
		w.printf("var %s = %s.Origins(`%s`)\n", w.origin, w.impl(), w.Record)
	}
}

// lineTable names the source lines that a file mentions. Their numbers are given in
// one place, so that moving code up or down changes one line of the generated file.
type lineTable struct {
	suffix         string
	byPlace        map[place]string
	names, numbers []string
}

type place struct {
	file string
	line int64
}

// line returns the name of a constant that holds a line's number.
func (w *fileWriter) line(file string, line int64) string {
	t := &w.lines
	if t.byPlace == nil {
		t.byPlace = map[place]string{}
	}
	name := t.byPlace[place{file, line}]
	if name == "" {
		name = w.taken.fresh(fmt.Sprintf("weftLine%d%s", len(t.names), t.suffix))
		t.byPlace[place{file, line}] = name
		t.names, t.numbers = append(t.names, name), append(t.numbers, strconv.FormatInt(line, 10))
	}
	return name
}

func (w *fileWriter) lineConstants() {
	if t := w.lines; len(t.names) > 0 {
		w.printf("\nconst %s = %s\n", strings.Join(t.names, ", "), strings.Join(t.numbers, ", "))
	}
}

package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

// figure is one measurement of Weft.
type figure struct {
	name string
	// twin names the measurement that it is compared with.
	twin  string
	value float64
	unit  string
	// err is why there is no value.
	err error
	// checksum, if there is one, must agree with the twin's.
	checksum checksum
}

var units = map[string]struct {
	decimals int
	rate     bool
}{"ms": {4, false}, "GB/s": {2, true}, "1/ms": {1, true}}

// table is a group of figures that are reported together.
type table struct {
	// rival says whose the twins are.
	title, rival string
	figures      []figure
	// mean says that the ratios are alike, and the group is whole.
	mean bool
}

// report is all that one run measured.
type report struct {
	heading string
	tables  []table
	twins   map[string]float64
}

// pair returns a figure whose twin is known already.
func (r report) pair(name string, value, twin float64, unit string) figure {
	r.twins[name] = twin
	return figure{name: name, twin: name, value: value, unit: unit}
}

func (r report) ratio(f figure) (float64, bool) {
	twin, ok := r.twins[f.twin]
	return f.value / twin, ok && f.err == nil
}

// err returns the errors of the figures that have no value.
func (r report) err() error {
	var errs []error
	for _, t := range r.tables {
		for _, f := range t.figures {
			if f.err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", f.name, f.err))
			}
		}
	}
	return errors.Join(errs...)
}

// write prints the tables in Markdown, with each figure beside its twin.
func (r report) write(w io.Writer) {
	fmt.Fprintln(w, r.heading)
	for _, t := range r.tables {
		if len(t.figures) > 0 {
			r.writeTable(w, t)
		}
	}
	r.writeSummary(w, kernelSets())
}

// times returns Weft's figures as plain text, for parseFigures.
func (r report) times() []byte {
	text := fmt.Appendln(nil, "#", r.heading)
	for _, t := range r.tables {
		for _, f := range t.figures {
			if f.err == nil {
				text = fmt.Appendln(text, strings.TrimSpace(fmt.Sprintf("%s %.6g %s %s", f.name, f.value, f.unit, f.checksum)))
			}
		}
	}
	return text
}

// against makes the figures of an earlier run, as times gave them, the twins.
func (r *report) against(times string) error {
	earlier, checksums := samples{}, map[string]checksum{}
	if err := parseFigures(times, earlier, checksums); err != nil {
		return err
	}
	for i, t := range r.tables {
		r.tables[i].rival = "Earlier"
		for j, f := range t.figures {
			t.figures[j].twin = f.name
		}
	}
	r.twins = earlier.medians()
	r.compareChecksums(checksums)
	return nil
}

func (r report) writeTable(w io.Writer, t table) {
	row := func(name, weft, twin, unit, ratio string) {
		fmt.Fprintf(w, "| %-21s | %9s | %9s | %-4s | %5s |\n", name, weft, twin, unit, ratio)
	}
	fmt.Fprintln(w)
	row(t.title, "Weft", t.rival, "", "Ratio")
	row(strings.Repeat("-", 21), "--------:", "--------:", "----", "----:")
	logSum, whole := 0.0, t.mean
	for _, f := range t.figures {
		decimals := units[f.unit].decimals
		if f.value >= 100 {
			decimals = 0
		}
		weft, twin, ratio := "failed", "", ""
		if f.err == nil {
			weft = fmt.Sprintf("%.*f", decimals, f.value)
		}
		if v, ok := r.twins[f.twin]; ok {
			twin = fmt.Sprintf("%.*f", decimals, v)
		}
		if v, ok := r.ratio(f); ok {
			ratio = fmt.Sprintf("%.2f", v)
			logSum += math.Log(v)
		} else {
			whole = false
		}
		row(f.name, weft, twin, f.unit, ratio)
	}
	if whole {
		row("geometric mean", "", "", "", fmt.Sprintf("%.3f", math.Exp(logSum/float64(len(t.figures)))))
	}
}

package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// platform is a way to build the module.
type platform struct {
	name, os, arch string
	flags          []string
}

var (
	recorded = platform{"linux/amd64", "linux", "amd64", nil}
	others   = []platform{
		{"linux/arm64", "linux", "arm64", nil},
		{"windows/amd64", "windows", "amd64", nil},
		{"darwin/arm64", "darwin", "arm64", nil},
		{"weft_nocuda", "linux", "amd64", []string{"-tags=weft_nocuda"}},
	}
)

// sameEverywhere checks that each of the other platforms has the given API.
func sameEverywhere(dir string, want record) error {
	var report strings.Builder
	for _, p := range others {
		m, err := openModule(dir, p)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		got := m.describe()
		if maps.Equal(got, want) {
			continue
		}
		fmt.Fprintf(&report, "%s differs from %s:\n", p.name, recorded.name)
		for _, line := range want.linesNotIn(got) {
			fmt.Fprintf(&report, "- %s", line)
		}
		for _, line := range got.linesNotIn(want) {
			fmt.Fprintf(&report, "+ %s", line)
		}
	}
	if report.Len() > 0 {
		return fmt.Errorf("%sDeclare the same names everywhere, and return errors.ErrUnsupported where one can't work", &report)
	}
	return nil
}

// linesNotIn returns the lines that other lacks, each after its package's name.
func (r record) linesNotIn(other record) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		spare := map[string]int{}
		for line := range strings.Lines(other[name]) {
			spare[line]++
		}
		for line := range strings.Lines(r[name]) {
			if spare[line]--; spare[line] < 0 {
				lines = append(lines, name+": "+line)
			}
		}
	}
	return lines
}

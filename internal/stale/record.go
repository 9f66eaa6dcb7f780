package stale

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Record says what the code in one generated file was made from.
type Record struct {
	// Home and HomeModule are the import paths of the file's folder and of its module.
	Home, HomeModule string
	// Facts are sorted by package.
	Facts []Fact
	// Entries are the file's kernels, its copies of loops, and last any Generic entry.
	Entries []Entry
}

// Entry is something that relies on facts.
type Entry struct {
	Role Role
	// Name is, for a kernel, the first of its keys for cudaimpl.Register.
	Name string
	// Facts are indices into Record.Facts, in order.
	Facts []int
}

// Role is what an entry stands for.
type Role string

// The roles of an Entry.
const (
	Kernel Role = "kernel"
	Loop   Role = "loop"
	// Generic stands for the generic kernels and loops of one of Weft's own packages.
	// Its record is never stale, so it tells of instances from another version of Weft
	// even where there is neither source nor a version number.
	Generic Role = "generic"
)

// IsForOther reports whether the record is for another version of a package's module.
// The record's own module comes with it, whatever its version.
func (r *Record) IsForOther(p Package, version string) bool {
	return p.Module != r.HomeModule && p.Version != version
}

// Package is a package that facts are about.
type Package struct {
	Path, Name, Module string
	// Version is what [Version] returned for the module.
	Version string
	// Tests is set if _test.go files count, and Portable if the pure Go files stood in for assembly.
	Tests, Portable bool
}

// Version identifies the content of a module, after any replacement. It is empty
// for a module in a folder of the user's.
func Version(path, version string) string {
	if version == "" || version == "(devel)" {
		return ""
	}
	return path + "@" + version
}

// Kind is what a fact says of its name.
type Kind string

// The kinds of Fact.
const (
	// Whole is the hash of a declaration.
	Whole Kind = "whole"
	// Head leaves out a function's body.
	Head Kind = "head"
	// Lines adds the lines of its function literals, by which a closure is recognised.
	Lines Kind = "lines"
	// Absent says that the name is not declared. If it were, it would hide another
	// or satisfy an interface.
	Absent Kind = "absent"
	// Extern is the hash of a file that a //weft:extern directive names.
	Extern Kind = "extern"
)

// Fact is something about a package that generated code relies on.
type Fact struct {
	Package Package
	Kind    Kind
	// Name is such as "Scale", "Point.Norm" for a method, or "main/box" for what a function declares.
	Name string
	Sum  string
	// Imports are those that the declaration uses, each as "path" or "name path", joined by commas.
	Imports string
	// When is the build constraint under which the fact held, or empty for any build.
	When string
}

// subject is such as "main.Scale".
func (f Fact) subject() string { return f.Package.Name + "." + strings.ReplaceAll(f.Name, "/", ".") }

// NewRecord returns a record of entries, each of which relies on the facts at its index.
func NewRecord(home, module string, entries []Entry, facts [][]Fact) *Record {
	indices := map[Fact]int{}
	for _, f := range slices.Concat(facts...) {
		indices[f] = 0
	}
	r := &Record{Home: home, HomeModule: module, Entries: entries}
	r.Facts = slices.SortedFunc(maps.Keys(indices), func(a, b Fact) int {
		return cmp.Or(cmp.Compare(a.Package.Path, b.Package.Path), cmp.Compare(a.Package.Name, b.Package.Name),
			cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Sum, b.Sum), cmp.Compare(a.Imports, b.Imports))
	})
	for i, f := range r.Facts {
		indices[f] = i
	}
	for i := range entries {
		var list []int
		for _, f := range facts[i] {
			list = append(list, indices[f])
		}
		slices.Sort(list)
		entries[i].Facts = slices.Compact(list)
	}
	return r
}

// FactsOf returns the facts that an entry relies on, in a list for each package.
func (r *Record) FactsOf(e Entry) [][]Fact {
	var lists [][]Fact
	for _, i := range e.Facts {
		f := r.Facts[i]
		if len(lists) == 0 || lists[len(lists)-1][0].Package != f.Package {
			lists = append(lists, nil)
		}
		lists[len(lists)-1] = append(lists[len(lists)-1], f)
	}
	return lists
}

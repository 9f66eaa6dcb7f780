package stale

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Folder is the source of a package, with the files of every build.
type Folder struct {
	dir    string
	decls  map[string][]declared // by name
	places map[place]*Decl
}

type place struct {
	path   string
	offset int
}

type declared struct {
	*Decl
	file *File
}

// ReadFolder outlines the files of a package through read, which is like os.ReadFile.
func ReadFolder(dir string, p Package, read func(path string) ([]byte, error)) (*Folder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	folder := &Folder{dir, map[string][]declared{}, map[place]*Decl{}}
	for _, e := range entries {
		name := e.Name()
		if e.IsDir() || filepath.Ext(name) != ".go" || name[0] == '.' || name[0] == '_' || !p.Tests && strings.HasSuffix(name, "_test.go") {
			continue
		}
		path := filepath.Join(dir, name)
		content, err := read(path)
		if err != nil {
			return nil, err
		}
		if IsGenerated(path, content) {
			continue
		}
		if f := Scan(path, string(content)); f.Package == p.Name {
			for i, d := range f.Decls {
				folder.decls[d.Name] = append(folder.decls[d.Name], declared{&f.Decls[i], f})
				folder.places[place{path, d.Offset}] = &f.Decls[i]
			}
		}
	}
	return folder, nil
}

// Find returns the declaration whose name is at an offset in a file, or nil.
func (folder *Folder) Find(path string, offset int) *Decl { return folder.places[place{path, offset}] }

// matches reports whether d is as a fact of the kind Whole, Head or Lines has it.
func (d declared) matches(f Fact) bool { return d.Sum(f.Kind) == f.Sum && d.file.hasImports(f.Imports) }

// When returns the build constraint under which a fact holds.
func (folder *Folder) When(f Fact) string {
	var terms []string
	for _, d := range folder.decls[f.Name] {
		if f.Kind != Absent && !d.matches(f) {
			continue
		}
		if d.file.constraint == nil {
			return ""
		}
		terms = append(terms, d.file.constraint.String())
	}
	when := strings.Join(slices.Compact(terms), " || ")
	if f.Kind == Absent && when != "" {
		return "!(" + when + ")"
	}
	return when
}

// Change is a way in which source differs from a fact.
type Change struct {
	// Path is the file that differs, or the folder if something has left it.
	Path string
	Gone bool
	// What is such as "Scale has changed".
	What string
}

// Selection says whether a file is in a build, if that is known.
type Selection func(*File) (built, known bool)

// Compare returns nil if a fact holds of the files that are selected, or if that can't be known.
func (folder *Folder) Compare(f Fact, selected Selection) *Change {
	name := f.subject()
	if f.Kind == Extern {
		path := filepath.Join(folder.dir, f.Name)
		if content, err := os.ReadFile(path); err == nil && HashText(string(content)) != f.Sum {
			return &Change{Path: path, What: "a device function has changed"}
		}
		return nil
	}
	var change *Change
	if f.Kind != Absent {
		change = &Change{Path: folder.dir, Gone: true, What: name + " is gone"}
	}
	for _, d := range folder.decls[f.Name] {
		switch built, known := selected(d.file); {
		case known && !built:
		case !known || f.Kind != Absent && d.matches(f):
			return nil
		case f.Kind == Absent:
			return &Change{Path: d.file.Path, What: name + " is new"}
		case f.Kind == Lines:
			change = &Change{Path: d.file.Path, What: name + ", whose closures are known by their lines, has moved or changed"}
		default:
			change = &Change{Path: d.file.Path, What: name + " has changed"}
		}
	}
	return change
}

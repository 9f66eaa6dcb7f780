package stale

import (
	"cmp"
	"os"
	"runtime/debug"
	"sync"
	"time"
)

// program is what the running program knows of how it was built.
type program struct {
	tags    tagSet
	modules map[string]module // by path
	// vendored is set if no dependency came from the module cache.
	vendored bool
	// executable is empty if it can't be found.
	executable string
	linked     func() (time.Time, bool) // see linkTime

	folders map[folderKey]*Folder // nil where one can't be read
	sites   map[*embedded]*site
}

type folderKey struct {
	dir string
	Package
}

// module is a module of the program.
type module struct {
	// version is what Version returns.
	version string
	// fixed is set if it came from the module cache, where nothing is edited.
	fixed bool
	// main is set for the main module and those of its workspace.
	main bool
	// replacement is the folder that a replace directive gives.
	replacement string
}

var running = sync.OnceValue(func() *program {
	p := &program{modules: map[string]module{}, vendored: true, folders: map[folderKey]*Folder{}, sites: map[*embedded]*site{}}
	p.executable, _ = os.Executable()
	p.linked = sync.OnceValues(func() (time.Time, bool) { return linkTime(p.executable) })
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return p
	}
	p.tags = newTagSet(info)
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		used := cmp.Or(m.Replace, m)
		found := module{version: Version(used.Path, used.Version), fixed: used.Sum != ""}
		switch {
		case found.fixed:
			p.vendored = false
		case m.Replace != nil && found.version == "":
			found.replacement = m.Replace.Path
		case m == &info.Main || found.version == "":
			// The main module's version comes from version control, and says nothing of its content.
			found = module{main: true}
		}
		p.modules[m.Path] = found
	}
	return p
})

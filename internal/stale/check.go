package stale

import (
	"fmt"
	"go/build/constraint"
	"os"
	"runtime"
	"strings"
	"sync"
)

// Origin says what a kernel or a loop was generated from. The zero value says nothing.
type Origin struct {
	record *embedded
	entry  int
}

// embedded is a record as a generated file holds it.
type embedded struct {
	text string
	// file is where the generated file was built. Under -trimpath it is not absolute.
	file     string
	parse    func() (*Record, error)
	verdicts sync.Map // index of an entry → error
}

// registry holds the program's records. Its lock also guards the caches of the running program.
var registry struct {
	sync.Mutex
	records []*embedded
}

// Embed takes the record of the generated file that is skip callers above Embed's, and
// returns the origin of each of its entries. Nothing is read until one is checked.
func Embed(text string, skip int) func(entry int) Origin {
	_, file, _, _ := runtime.Caller(skip + 1)
	e := &embedded{text: text, file: file, parse: sync.OnceValues(func() (*Record, error) { return Parse(text) })}
	registry.Lock()
	defer registry.Unlock()
	registry.records = append(registry.records, e)
	return func(entry int) Origin { return Origin{e, entry} }
}

// Check returns an error if the running program is known to have other Go code than o.
func Check(o Origin) error {
	if o.record == nil {
		return nil
	}
	verdict, ok := o.record.verdicts.Load(o.entry)
	if !ok {
		registry.Lock()
		defer registry.Unlock()
		verdict, _ = o.record.verdicts.LoadOrStore(o.entry, running().check(o))
	}
	err, _ := verdict.(error)
	return err
}

func (p *program) check(o Origin) error {
	r, err := o.record.parse()
	if err != nil || o.entry >= len(r.Entries) {
		return fmt.Errorf("%s is damaged: run weft gen", o.record.file)
	}
	s := p.siteOf(o.record, r)
	for _, facts := range r.FactsOf(r.Entries[o.entry]) {
		why, known := s.differenceInSource(facts)
		if !known {
			why = s.differenceInBuild(facts)
		}
		if why != "" {
			return fmt.Errorf("generated code of %s is stale, since %s: run %s", r.Home, why, s.cure())
		}
	}
	return nil
}

// differenceInSource says how the program differs from the facts about one package, or
// returns "". That is known if the source is at hand, and is what the program was built from.
func (s *site) differenceInSource(facts []Fact) (why string, known bool) {
	pkg := facts[0].Package
	m := s.modules[pkg.Module]
	if m.fixed && m.version == pkg.Version {
		return "", false // Only tags can make a difference.
	}
	folder := s.folder(pkg)
	if folder == nil {
		return "", false
	}
	tags := s.tags.of(pkg)
	known = true
	for _, f := range facts {
		change := folder.Compare(f, func(file *File) (bool, bool) { return tags.satisfy(file.constraint) })
		if change == nil {
			continue
		}
		if m.fixed || s.wasBuiltWith(change) && s.holdsRecord() {
			return change.What + " in " + change.Path, true
		}
		known = false
	}
	return "", known
}

// differenceInBuild is like differenceInSource, from what the executable itself holds.
func (s *site) differenceInBuild(facts []Fact) string {
	pkg := facts[0].Package
	if m, ok := s.modules[pkg.Module]; ok && s.record.IsForOther(pkg, m.version) {
		return fmt.Sprintf("it is for %s, and the program has %s", describe(pkg.Module, pkg.Version), describe(pkg.Module, m.version))
	}
	sums := ownSums(pkg)
	for _, f := range facts {
		if sum, ok := sums[factKey{f.Kind, f.Name}]; ok && sum != f.Sum {
			return fmt.Sprintf("it is for another version of Weft's %s", f.subject())
		}
		if x, err := constraint.Parse("//go:build " + f.When); err == nil {
			if holds, known := s.tags.of(pkg).satisfy(x); known && !holds {
				return fmt.Sprintf("it has %s as it is in builds with the tags %q", f.subject(), f.When)
			}
		}
	}
	return ""
}

func describe(module, version string) string {
	if version == "" {
		return "a local copy of " + module
	}
	return version
}

type factKey struct {
	kind Kind
	name string
}

// ownSums returns the hashes of a package's generic kernels and loops as the program has
// them, if its record has a Generic entry.
func ownSums(pkg Package) map[factKey]string {
	sums := map[factKey]string{}
	for _, e := range registry.records {
		if !strings.HasPrefix(e.text, recordStart+pkg.Path+"\t") {
			continue
		}
		r, err := e.parse()
		if err != nil {
			continue
		}
		for _, entry := range r.Entries {
			for _, i := range entry.Facts {
				if f := r.Facts[i]; entry.Role == Generic && f.Package.Path == pkg.Path && f.Package.Name == pkg.Name { // An external test has the same path.
					sums[factKey{f.Kind, f.Name}] = f.Sum
				}
			}
		}
	}
	return sums
}

// cure returns the command that makes generated files for the program.
func (s *site) cure() string {
	command := "weft gen"
	if s.tags.flag != "" {
		command += " -tags=" + s.tags.flag
	}
	if s.isMain(s.record.HomeModule) {
		return command + " " + s.record.Home
	}
	return command + " ./... in the program's own module"
}

// holdsRecord reports whether the generated file on disk has the program's record.
// If not, the source beside it is of another time or another program.
func (s *site) holdsRecord() bool {
	content, err := os.ReadFile(s.generated)
	return err == nil && TextIn(content) == s.text
}

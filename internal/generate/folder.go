package generate

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/stale"
)

// folder is the generated files that a package has on disk.
type folder struct {
	dir string
	// files is keyed by name. Lines of text end in LF, whatever a checkout made of them.
	files map[string][]byte
	// foreign are files with our prefix but not our header, and what isn't a plain file.
	foreign []string
}

func readFolder(dir string) (*folder, error) {
	f := &folder{dir: dir, files: map[string][]byte{}}
	if dir == "" {
		return f, nil // Loading will say why the package wasn't found.
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		name := e.Name()
		// Format 1 had .cu and .ptx files, which are obsolete and so get removed.
		if !strings.HasPrefix(name, stale.Prefix) || !slices.Contains([]string{".go", launcher.BundleExt, ".cu", ".ptx"}, filepath.Ext(name)) {
			continue
		}
		var content []byte
		if !e.IsDir() {
			if content, err = os.ReadFile(filepath.Join(dir, name)); err != nil {
				return nil, err
			}
		}
		if !stale.IsGenerated(name, content) {
			f.foreign = append(f.foreign, name)
			continue
		}
		if format, _ := launcher.ReadPreamble(content); format > launcher.Format {
			return nil, fmt.Errorf("%s has format %d, and this weft writes format %d: update weft, or remove the generated files",
				filepath.Join(dir, name), format, launcher.Format)
		}
		f.files[name] = withLF(name, content)
	}
	return f, nil
}

func withLF(name string, content []byte) []byte {
	if filepath.Ext(name) == launcher.BundleExt {
		return content
	}
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
}

// ptxOff reports whether a file was written under -ptx=off, or for a new one,
// whether another was.
func (f *folder) ptxOff(name string) bool {
	off := func(content []byte) bool {
		_, off := launcher.ReadPreamble(content)
		return off
	}
	if content, ok := f.files[name]; ok {
		return off(content)
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(f.files)), off)
}

func (f *folder) holds(name string, content []byte) bool {
	have, ok := f.files[name]
	return ok && bytes.Equal(have, withLF(name, content))
}

func (f *folder) differences(want map[string][]byte) []string {
	var list []string
	for name, content := range want {
		if f.files[name] == nil {
			list = append(list, name+" is missing")
		} else if !f.holds(name, content) {
			list = append(list, name+" is out of date")
		}
	}
	for name := range f.files {
		if want[name] == nil {
			list = append(list, name+" is obsolete")
		}
	}
	slices.Sort(list)
	return list
}

// apply makes want the generated files. All new content is written in full
// before any file is replaced, so that a full disk changes nothing.
func (f *folder) apply(want map[string][]byte) (changed []string, err error) {
	staged := map[string]string{}
	defer func() {
		for _, temp := range staged {
			_ = os.Remove(temp) // It is gone if it was renamed.
		}
	}()
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if slices.Contains(f.foreign, name) {
			return nil, fmt.Errorf("%s was not written by weft gen, which needs that name: rename it", filepath.Join(f.dir, name))
		}
		if !f.holds(name, want[name]) {
			// The go command ignores a name that starts with a dot.
			staged[name] = filepath.Join(f.dir, "."+name+"."+rand.Text())
			if err := os.WriteFile(staged[name], want[name], 0o666); err != nil {
				return nil, fmt.Errorf("writing %s: %w", name, err)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(staged)) {
		if err := os.Rename(staged[name], filepath.Join(f.dir, name)); err != nil {
			return changed, err
		}
		changed, f.files[name] = append(changed, name), withLF(name, want[name])
	}
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		if want[name] == nil {
			if err := os.Remove(filepath.Join(f.dir, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
				return changed, err
			}
			changed = append(changed, name)
			delete(f.files, name)
		}
	}
	return changed, nil
}

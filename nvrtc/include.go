package nvrtc

import (
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// What the cache's key and the mending of headers share: where NVRTC finds files.

// gap matches what may part the words of a directive, and directiveStart what
// comes before the first, less the start of the line.
const (
	gap            = `(?:[ \t]|/\*.*?\*/)*`
	directiveStart = gap + `(?:#|%:)` + gap
)

func includeDirs(options []string) (dirs []string) {
	for _, dir := range optionValues(options, "--include-path", "-I") {
		dirs = append(dirs, dir)
	}
	return dirs
}

func preIncludes(options []string) iter.Seq2[int, string] {
	return optionValues(options, "--pre-include", "-include")
}

// optionValues yields each value that an option is given, and the index of the string that holds it.
func optionValues(options []string, names ...string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, option := range options {
			value, ok := optionValue(option, names...)
			if ok && value == "" && i+1 < len(options) { // some versions take the value as the next option
				i, value = i+1, options[i+1]
			}
			if ok && !yield(i, strings.Trim(value, `"`)) {
				return
			}
		}
	}
}

// optionValue returns what follows one of the names in an option.
func optionValue(option string, names ...string) (string, bool) {
	for _, name := range names {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(option), name); ok {
			return strings.TrimLeft(rest, "= \t"), true
		}
	}
	return "", false
}

// folderOf leaves any ".." for locate to follow.
func folderOf(path string) string {
	dir, _ := filepath.Split(path)
	return dir
}

// locate returns the clean path of the file that a name means in a folder.
// Cleaning alone would be wrong where ".." follows a symbolic link.
func locate(dir, name string) string {
	written := name
	if !filepath.IsAbs(name) && dir != "" {
		written = dir + string(filepath.Separator) + name
	}
	clean := filepath.Clean(written)
	if !strings.Contains(written, "..") {
		return clean
	}
	folder, err := filepath.EvalSymlinks(folderOf(written))
	if err != nil || sameFile(folder, filepath.Dir(clean)) {
		return clean
	}
	return filepath.Join(folder, filepath.Base(written))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

package nvrtc

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weft-gpu/weft/internal/bom"
	sys "github.com/weft-gpu/weft/sys/nvrtc"
)

// cacheKey is a hash of all that decides what a compilation gives.
type cacheKey [sha256.Size]byte

// keyOf reports false if it can't tell which files the compilation will read,
// if that reads the clock, or if it can't start.
func keyOf(src Source, target Target) (cacheKey, bool) {
	options, err := src.options(target)
	if err != nil || target.check() != nil {
		return cacheKey{}, false
	}
	k := keyer{hash: sha256.New(), seen: map[string]bool{}, dirs: []string{folderOf(src.name()), "."}, ok: true}
	headers := slices.Sorted(maps.Keys(src.Headers))
	k.add(entryMagic, compilerID(), src.name(), src.Text)
	k.add(options...)
	k.add(src.Names...)
	for _, name := range headers {
		k.add(name, src.Headers[name])
	}

	if slices.ContainsFunc(options, func(option string) bool {
		return strings.Contains(option, "pch") && strings.HasPrefix(option, "-") && !isPathOrMacro(option)
	}) {
		return cacheKey{}, false
	}
	k.dirs = append(k.dirs, includeDirs(options)...)
	for _, name := range preIncludes(options) {
		k.include(name, ".")
	}
	k.scan(src.Text, k.dirs[0])
	for _, name := range headers {
		k.scan(src.Headers[name], folderOf(name))
	}
	return cacheKey(k.hash.Sum(nil)), k.ok
}

func isPathOrMacro(option string) bool {
	_, ok := optionValue(option, "-D", "-I", "--include-path", "-include", "--pre-include")
	return ok
}

// compilerID tells builds of NVRTC apart, which its own two-part version doesn't.
var compilerID = sync.OnceValue(func() string {
	version, _ := Version()
	path, _ := sys.Load()
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return fmt.Sprint(version, " ", filepath.Base(path), " ", size)
})

// keyer hashes every file that an #include could mean, whether or not the
// preprocessor would reach it. Too many costs a rebuild; too few, a wrong result.
type keyer struct {
	hash hash.Hash
	dirs []string
	seen map[string]bool
	ok   bool
}

// maxIncludes bounds the files and candidates that one key covers.
const maxIncludes = 1 << 16

func (k *keyer) add(fields ...string) {
	_, _ = fmt.Fprintf(k.hash, "%d[", len(fields)) // a hash never fails
	for _, field := range fields {
		_, _ = fmt.Fprintf(k.hash, "%d:", len(field))
		_, _ = io.WriteString(k.hash, field)
	}
}

// includePatterns match what follows the word "include" in a directive or in
// __has_include, and what comes before it in a directive.
var includePatterns = sync.OnceValues(func() (operand, directive *regexp.Regexp) {
	return regexp.MustCompile(`^(?:_next)?` + gap + `\(?` + gap + `(?:"([^"]+)"|<([^>]+)>)`),
		regexp.MustCompile(`(?:^|\*/)` + directiveStart + `$`)
})

func (k *keyer) scan(text, dir string) {
	const word = "include"
	text, _ = bom.Trim(text) // Text in another encoding doesn't compile.
	text = strings.NewReplacer("\\\r\n", "", "\\\n", "").Replace(text)
	for _, clock := range []string{"__DATE__", "__TIME__", "__TIMESTAMP__"} {
		k.ok = k.ok && !strings.Contains(text, clock)
	}
	if !strings.Contains(text, word) {
		return
	}
	operand, directive := includePatterns()
	for line := range strings.Lines(text) {
		for before, after, found := strings.Cut(line, word); found; before, after, found = strings.Cut(after, word) {
			if m := operand.FindStringSubmatch(after); m != nil {
				k.include(m[1]+m[2], dir)
			} else if directive.MatchString(before) {
				k.ok = false
			}
		}
	}
}

func (k *keyer) include(name, from string) {
	for _, dir := range append([]string{from}, k.dirs...) {
		path := name
		if !filepath.IsAbs(name) {
			path = locate(dir, name)
		}
		if k.ok = k.ok && len(k.seen) < maxIncludes; !k.ok || k.seen[path] {
			continue
		}
		k.seen[path] = true
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			k.ok = false
			return
		}
		k.add(path, string(data))
		k.scan(string(data), folderOf(path))
	}
}

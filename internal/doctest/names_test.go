package doctest

import (
	"fmt"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// find returns the first group of each match in a file.
func find(t *testing.T, pattern string, file ...string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(Try(os.ReadFile(filepath.Join(file...))).Must(t), -1) {
		found = append(found, string(match[1]))
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %v matches %s", file, pattern)
	}
	return found
}

// names returns what the manual may call things: each as pkg.Name, and fields and methods
// as pkg.Type.Member. Weft's own can also do without the package, or the type.
func (l library) names() map[string]bool {
	names := map[string]bool{}
	for _, p := range l {
		own := slices.Contains(l.public(), p)
		for _, name := range p.Types.Scope().Names() {
			object := p.Types.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			names[p.Name+"."+name] = true
			names[name] = names[name] || own
			if _, ok := object.(*types.TypeName); ok {
				for _, m := range members(object.Type()) {
					names[p.Name+"."+name+"."+m.Name()] = true
					if own {
						names[name+"."+m.Name()], names[m.Name()] = true, true
					}
				}
			}
		}
	}
	return names
}

var (
	// A name that ends in an ellipsis stands for those that start so.
	dottedName = regexp.MustCompile(`(?:^|[^\w./])(\w+)((?:\.[A-Z]\w*)+…?)`)
	loneName   = regexp.MustCompile("^`([A-Z]\\w*[a-z]\\w*…?)`$")
)

// unknownNames checks the names in code spans that start with a package or one of Weft's
// types. On the page of features, which has no others, it checks lone names too.
func (l library) unknownNames(pages ...page) (unknown []string) {
	names := l.names()
	exists := func(name string) bool {
		if prefix, ok := strings.CutSuffix(name, "…"); ok {
			for known, ok := range names {
				if ok && strings.HasPrefix(known, prefix) {
					return true
				}
			}
		}
		return names[name]
	}
	for _, p := range pages {
		for i, line := range p.prose {
			for _, span := range codeSpan.FindAllString(line, -1) {
				var mentions []string
				for _, m := range dottedName.FindAllStringSubmatch(span, -1) {
					if names[m[1]] || l.named(m[1]) != nil {
						mentions = append(mentions, m[1]+m[2])
					}
				}
				if m := loneName.FindStringSubmatch(span); m != nil && p.path == "docs/features.md" {
					mentions = append(mentions, m[1])
				}
				for _, name := range slices.DeleteFunc(mentions, exists) {
					unknown = append(unknown, fmt.Sprintf("%s:%d: %s", p.path, i+1, name))
				}
			}
		}
	}
	return unknown
}

func TestGoNamesExist(t *testing.T) {
	for _, name := range loaded(t).unknownNames(manual(t)...) {
		t.Errorf("%s does not exist", name)
	}
}

func TestUnknownNamesAreFound(t *testing.T) {
	const text = "`cuda.Open` `*cuda.Error` `cuda.Slice.Len()` `Stream.Sync` `gpu.Atomic…` `Sync` `t.Whatever` `gpu.md`\n" +
		"`f(cuda.Shut[T])` `cuda.Slice.Cap` `Event.Done` `gpu.Nuclear…` `Idle`"
	Same(t, "unknown", loaded(t).unknownNames(Try(parsePage("docs/features.md", text)).Must(t)), []string{
		"docs/features.md:2: cuda.Shut", "docs/features.md:2: cuda.Slice.Cap", "docs/features.md:2: Event.Done",
		"docs/features.md:2: gpu.Nuclear…", "docs/features.md:2: Idle",
	})
}

func TestPortingCoversTheRuntimeAPI(t *testing.T) {
	listed := find(t, "`(cuda[A-Z*][\\w*]*)`", testenv.Root(t), "docs", "porting.md")
	for _, function := range find(t, `CUDARTAPI (cuda\w+)\(`, testenv.CUDAInclude(t), "cuda_runtime_api.h") {
		if !slices.ContainsFunc(listed, func(pattern string) bool { return Try(path.Match(pattern, function)).Must(t) }) {
			t.Errorf("porting.md leaves out %s", function)
		}
	}
}

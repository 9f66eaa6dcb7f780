package doctest

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

var (
	codeSpan  = regexp.MustCompile("`[^`]*`")
	link      = regexp.MustCompile(`(?:\]\(|^\[[^]]+\]: +|(?:src|href)=")([^\s)"]+)`)
	heading   = regexp.MustCompile(`^#+ +(.*)`)
	notInSlug = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchors returns the names that GitHub gives to a page's headings.
func (p page) anchors() map[string]bool {
	found := map[string]bool{}
	for _, line := range p.prose {
		if m := heading.FindStringSubmatch(line); m != nil {
			slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
			name := slug
			for n := 1; found[name]; n++ {
				name = fmt.Sprintf("%s-%d", slug, n)
			}
			found[name] = true
		}
	}
	return found
}

func brokenLinks(root fs.FS, pages []page) (broken []string) {
	anchors := map[string]map[string]bool{}
	for _, p := range pages {
		anchors[p.path] = p.anchors()
	}
	for _, p := range pages {
		for i, line := range p.prose {
			for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				if strings.Contains(m[1], "://") {
					continue
				}
				target := p.path
				file, anchor, _ := strings.Cut(m[1], "#")
				if file != "" {
					target = path.Join(path.Dir(p.path), file)
				}
				if _, err := fs.Stat(root, target); err != nil || anchor != "" && !anchors[target][anchor] {
					broken = append(broken, fmt.Sprintf("%s:%d: %s", p.path, i+1, m[1]))
				}
			}
		}
	}
	return broken
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, broken := range brokenLinks(os.DirFS(testenv.Root(t)), manual(t)) {
		t.Errorf("%s does not exist", broken)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	a := Try(parsePage("a.md", "# CUDA C++ and `PTX`\n[1](#cuda-c-and-ptx) [2](d/b.md#b-1) [3](d) `f[T](x)`\n[4](b.md) ![5](d/b.md#b-2)")).Must(t)
	b := Try(parsePage("d/b.md", "# B\n## B\n[6](../a.md) [7](#cuda-c-and-ptx)\n[8]: ../../a.md")).Must(t)
	Same(t, "broken", brokenLinks(fstest.MapFS{a.path: {}, b.path: {}}, []page{a, b}),
		[]string{"a.md:3: b.md", "a.md:3: d/b.md#b-2", "d/b.md:3: #cuda-c-and-ptx", "d/b.md:4: ../../a.md"})
}

func TestTheReadmeLeadsToEveryPage(t *testing.T) {
	readme := string(Try(fs.ReadFile(os.DirFS(testenv.Root(t)), "README.md")).Must(t))
	for _, p := range manual(t) {
		if strings.HasPrefix(p.path, "docs/") && !strings.Contains(readme, "("+p.path+")") {
			t.Errorf("README.md has no link to %s", p.path)
		}
	}
}

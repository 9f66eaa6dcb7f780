package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

var release = gomodule.Version{Path: launcher.ModulePath, Version: "v0.1.0"}

func fileURL(path string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/") }

// publish commits the working tree to a new repository, tags it, and serves that
// version as a proxy would. It returns both folders.
func publish(root module) (repository, proxy string) {
	repo := module{root.T, root.TempDir(), root.env}
	repo.run(0, "git init -q")
	repo.with("GIT_DIR="+filepath.Join(repo.dir, ".git"), "GIT_WORK_TREE="+root.dir).run(0, "git add -A")
	repo.run(0, "git -c user.name=test -c user.email=test@example.com commit -q -m release")
	repo.run(0, "git tag "+release.Version)

	var archive bytes.Buffer
	if err := zip.CreateFromVCS(&archive, release, repo.dir, release.Version, ""); err != nil {
		root.Fatalf("a proxy would refuse the module: %v", err)
	}
	served := module{T: root.T, dir: root.TempDir()}
	base := release.Path + "/@v/"
	served.write(base+"list", release.Version+"\n")
	served.write(base+release.Version+".info", fmt.Sprintf(`{"Version":%q}`, release.Version))
	served.write(base+release.Version+".mod", root.read("go.mod"))
	served.write(base+release.Version+".zip", archive.String())
	return repo.dir, served.dir
}

func TestSlowAReleaseInstallsFromAProxyAndFromGit(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	testenv.Go(t)
	testenv.Tool(t, "git")
	root := module{t, testenv.Root(t), []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}}
	root.run(0, "go mod download")
	repository, proxy := publish(root)
	downloads := fileURL(strings.TrimSpace(root.run(0, "go env GOMODCACHE")) + "/cache/download")
	program := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindStringSubmatch(root.read("docs/getting-started.md"))[1]

	// The build cache goes by folder. So the dependencies stay where they are, and
	// both ways unpack Weft into the same place, in turn.
	unpacked := filepath.Join(t.TempDir(), "modules")
	var replacements []string
	for line := range strings.Lines(root.run(0, `go list -deps -f {{with(.Module)}}{{if(.Version)}}{{.Path}}:{{.Dir}}{{end}}{{end}} ./cmd/weft`)) {
		path, dir, _ := strings.Cut(strings.TrimSpace(line), ":")
		replacements = append(replacements, fmt.Sprintf("replace %s => %q\n", path, dir))
	}
	slices.Sort(replacements)

	// Nothing here can reach a network: proxies are folders, and git may only read files.
	user := root.with("GOMODCACHE="+unpacked, writableModules,
		"GOSUMDB=off", "GOTOOLCHAIN=local", "GOWORK=off",
		"GIT_ALLOW_PROTOCOL=file", "CGO_ENABLED=0", "WEFT_DEVICE=cpu", "WEFT_CACHE=off")
	var sums []string
	for _, way := range []struct {
		name string
		env  []string
	}{
		{"proxy", []string{"GOPROXY=" + fileURL(proxy) + "," + downloads, "GONOPROXY=none"}},
		{"git", []string{"GOPROXY=" + downloads, "GONOPROXY=" + release.Path, "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url." + fileURL(repository) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + release.Path}},
	} {
		t.Run(way.name, func(t *testing.T) {
			m := module{t, t.TempDir(), user.env}.with(way.env...)
			defer m.run(0, "go clean -modcache")
			m.write("go.mod", "module example.com/hello\n\ngo 1.26\n\n"+strings.Join(slices.Compact(slices.Clone(replacements)), ""))
			m.write("main.go", program)
			m.run(0, "go get -tool "+release.Path+"/cmd/weft@"+release.Version)
			m.run(0, "go tool weft gen")
			m.run(0, "go run .", " [12 24 36]\n")
			sums = append(sums, m.read("go.sum"))
		})
	}
	if len(sums) == 2 && (sums[0] != sums[1] || !strings.Contains(sums[0], release.Path)) {
		t.Errorf("the two ways gave these checksums:\n%s\n%s", sums[0], sums[1])
	}
}

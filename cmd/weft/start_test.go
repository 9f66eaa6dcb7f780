package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// The page's code blocks are followed as a reader would.
func TestSlowGettingStartedWorksWithOnlyGo(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	testenv.Go(t)
	root := module{T: t, dir: testenv.Root(t)}
	m := module{t, t.TempDir(), []string{withoutCUDA, "WEFT_DEVICE=", "WEFT_CACHE=off", "CGO_ENABLED=0", "GOWORK=", "GOSUMDB=off"}}
	// Modules come from the module cache, where they can.
	cache, proxy, _ := strings.Cut(strings.TrimSpace(root.run(0, "go env GOMODCACHE GOPROXY")), "\n")
	m = m.with("GOPROXY=" + fileURL(cache) + "/cache/download," + proxy)

	var last []byte
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\r?\n(.*?)```").FindAllStringSubmatch(root.read("docs/getting-started.md"), -1) {
		if block[1] == "go" {
			m.write("main.go", block[2])
			continue
		}
		for line := range strings.Lines(block[2]) {
			words := strings.Fields(line)
			for i := range words {
				words[i] = strings.Replace(words[i], "../weft", root.dir, 1)
			}
			var err error
			if last, err = m.command(words[0], words[1:]...).CombinedOutput(); err != nil {
				t.Fatalf("%s%v\n%s", line, err, last)
			}
		}
	}
	if !strings.HasSuffix(string(last), " [12 24 36]\n") {
		t.Errorf("the program printed %q", last)
	}

	// This changes the GPU's code, and none of the test binary's.
	m.edit("main.go", "//weft:kernel", "//weft:kernel strict")
	m.run(1, "go test -vet=off .", "FAIL: TestWeftGenIsUpToDate", "is out of date", "run weft gen")
}

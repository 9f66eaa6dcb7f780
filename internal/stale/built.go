package stale

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var started = time.Now()

// wasBuiltWith reports whether a change to the source came before the program was built.
func (p *program) wasBuiltWith(c *Change) bool {
	built := p.buildTime()
	if !c.Gone {
		return !changed(c.Path).After(built)
	}
	entries, _ := os.ReadDir(c.Path) // It has just been read.
	for _, e := range entries {
		if filepath.Ext(e.Name()) == ".go" && changed(filepath.Join(c.Path, e.Name())).After(built) {
			return false
		}
	}
	if filepath.Dir(p.executable) == c.Path {
		built = changed(p.executable) // Its own arrival changed the folder.
	}
	return !changed(c.Path).After(built)
}

// buildTime returns the latest time at which the source is known to have been the program's.
func (p *program) buildTime() time.Time {
	if p.isCached() && parentIsGo() {
		return started // The go command has just found that the source gives this executable.
	}
	info, err := os.Stat(p.executable)
	if err != nil {
		return time.Time{}
	}
	// A copy is younger than its build.
	if linked, ok := p.linked(); ok && linked.Before(info.ModTime()) {
		return linked
	}
	return info.ModTime()
}

// isTemporary recognises go-build123/b001/exe/app and go-build123/b001/app.test.
func (p *program) isTemporary() bool {
	action := filepath.Dir(p.executable)
	if filepath.Base(action) == "exe" {
		action = filepath.Dir(action)
	}
	return strings.HasPrefix(filepath.Base(action), "b") && strings.HasPrefix(filepath.Base(filepath.Dir(action)), "go-build")
}

// isCached recognises an entry of the build cache, where go run keeps executables.
func (p *program) isCached() bool {
	hash, ok := strings.CutSuffix(filepath.Base(filepath.Dir(p.executable)), "-d")
	return ok && len(hash) == 2*sha256.Size
}

func parentIsGo() bool {
	parent, err := os.Readlink("/proc/" + strconv.Itoa(os.Getppid()) + "/exe")
	return err == nil && filepath.Base(parent) == "go"
}

// linkTime returns when the go command last linked an executable, if that was on this machine.
//
// An executable holds no time. But its build ID has the start of its main package's key in
// the build cache, and at each link the go command files the linker's messages under a key
// made from that one. Should a later Go do otherwise, nothing is found.
func linkTime(executable string) (time.Time, bool) {
	start := mainKey(executable)
	if start == "" {
		return time.Time{}, false
	}
	user, _ := os.UserCacheDir()
	cache := cmp.Or(os.Getenv("GOCACHE"), filepath.Join(user, "go-build"))
	entries, _ := os.ReadDir(filepath.Join(cache, start[:2]))
	for _, e := range entries {
		name, ok := strings.CutSuffix(e.Name(), "-a")
		key, err := hex.DecodeString(name)
		if !ok || err != nil || !strings.HasPrefix(name, start) {
			continue
		}
		link := fmt.Sprintf("%x-a", sha256.Sum256(fmt.Appendf(nil, "subkey:%slink-stdout", key)))
		content, _ := os.ReadFile(filepath.Join(cache, link[:2], link))
		if fields := strings.Fields(string(content)); len(fields) == 5 && fields[0] == "v1" {
			nanoseconds, err := strconv.ParseInt(fields[4], 10, 64)
			return time.Unix(0, nanoseconds), err == nil
		}
	}
	return time.Time{}, false
}

// mainKey returns the second part of an executable's build ID in hexadecimal, or "".
func mainKey(executable string) string {
	f, err := os.Open(executable)
	if err != nil {
		return ""
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 32<<10)) // The go command reads no further either.
	// The ID is four parts of 20 characters, with slashes between them.
	const part = 20
	for at := part; at+3*(part+1) <= len(head); at++ {
		if head[at] != '/' {
			continue
		}
		id := strings.Split(string(head[at-part:at+3*(part+1)]), "/")
		digits, err := base64.RawURLEncoding.DecodeString(strings.Join(id, ""))
		if len(id) == 4 && len(id[1]) == part && len(id[2]) == part && err == nil && len(digits) == 3*part {
			return hex.EncodeToString(digits[len(digits)/4 : len(digits)/2])
		}
	}
	return ""
}

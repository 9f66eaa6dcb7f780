package ffi

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// place is a folder and the file names to try in it. Without a folder, the
// system's loader searches for the names.
type place struct {
	dir   string
	names []string
	// isFile marks a place that the user gave as the path of its one name.
	isFile bool
}

func (p place) String() string {
	switch {
	case p.isFile:
		return filepath.Join(p.dir, p.names[0])
	case p.dir == loader:
		return "the system's library path (" + strings.Join(p.names, ", ") + ")"
	}
	return p.dir
}

// files returns a new list of what to hand to the loader: the paths that exist, or bare names.
func (p place) files() (files []string) {
	if p.dir == loader {
		return slices.Clone(p.names)
	}
	for _, name := range p.names {
		path := absolute(filepath.Join(p.dir, name))
		if _, err := os.Stat(path); err == nil {
			files = append(files, path)
		}
	}
	return files
}

// search works out where libraries may be on one kind of system.
type search struct {
	goos, goarch string
	getenv       func(string) string
}

func hostSearch() search { return search{runtime.GOOS, runtime.GOARCH, os.Getenv} }

// places lists where to look for l, best first.
func (s search) places(l *Library) []place {
	names := l.Linux
	if s.goos == "windows" {
		names = l.Windows
	}
	var dirs []string
	switch override := s.getenv(l.Variable); {
	case override != "":
		if info, err := os.Stat(override); err != nil || !info.IsDir() {
			file := absolute(override)
			return []place{{dir: filepath.Dir(file), names: []string{filepath.Base(file)}, isFile: true}}
		}
		dirs = append([]string{override}, s.toolkit(override)...)
	case l.Driver:
		dirs = s.driverDirs()
	default:
		dirs = s.toolkitDirs(l.Wheel)
	}
	var places []place
	for i, dir := range dirs {
		if !slices.Contains(dirs[:i], dir) {
			places = append(places, place{dir: dir, names: names})
		}
	}
	return places
}

// loader stands for the system loader's own search in a list of folders.
const loader = ""

func (s search) driverDirs() []string {
	if s.goos == "windows" {
		return []string{loader}
	}
	multiarch := "/usr/lib/x86_64-linux-gnu"
	if s.goarch == "arm64" {
		multiarch = "/usr/lib/aarch64-linux-gnu"
	}
	return []string{loader, multiarch, "/usr/lib64", "/usr/lib/wsl/lib", "/usr/local/nvidia/lib64", "/run/opengl-driver/lib"}
}

// toolkitDirs puts what the user has selected before what is merely installed.
func (s search) toolkitDirs(wheel string) []string {
	var dirs []string
	for _, v := range []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"} {
		dirs = append(dirs, s.toolkit(s.getenv(v))...)
	}
	for _, v := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		dirs = append(dirs, s.wheels(s.getenv(v), wheel)...)
	}
	dirs = append(dirs, loader)
	if s.goos == "windows" {
		for _, dir := range filepath.SplitList(s.getenv("PATH")) {
			if filepath.IsAbs(dir) {
				dirs = append(dirs, dir)
			}
		}
		return dirs
	}
	for _, root := range slices.Concat([]string{"/usr/local/cuda"}, matching("/usr/local", []string{"cuda-*"}), []string{"/opt/cuda"}) {
		dirs = append(dirs, filepath.Join(root, "lib64"))
	}
	if home := s.getenv("HOME"); home != "" {
		dirs = append(dirs, s.wheels(filepath.Join(home, ".local"), wheel)...)
	}
	return append(dirs, s.wheels("/usr/local", wheel)...)
}

// toolkit lists the library folders of a CUDA toolkit or a conda prefix.
func (s search) toolkit(root string) []string {
	switch {
	case root == "":
		return nil
	case s.goos == "windows":
		return under(root, "bin/x64", "bin", "Library/bin/x64", "Library/bin")
	case s.goarch == "arm64":
		return under(root, "lib64", "lib", "targets/sbsa-linux/lib", "targets/aarch64-linux/lib")
	}
	return under(root, "lib64", "lib", "targets/x86_64-linux/lib")
}

// wheels lists the folders of NVIDIA's pip wheels under a Python prefix.
func (s search) wheels(prefix, wheel string) []string {
	if prefix == "" {
		return nil
	}
	if s.goos == "windows" {
		return under(filepath.Join(prefix, "Lib", "site-packages", "nvidia"), "cu13/bin/x86_64", wheel+"/bin")
	}
	var dirs []string
	for _, python := range matching(filepath.Join(prefix, "lib"), []string{"python3*"}) {
		for _, packages := range matching(python, []string{"site-packages", "dist-packages"}) {
			dirs = append(dirs, under(filepath.Join(packages, "nvidia"), "cu13/lib", wheel+"/lib")...)
		}
	}
	return dirs
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func under(root string, subs ...string) []string {
	dirs := make([]string, len(subs))
	for i, sub := range subs {
		dirs[i] = filepath.Join(root, filepath.FromSlash(sub))
	}
	return dirs
}

// matching lists the entries of dir whose names match a pattern, highest
// version first. Unlike with filepath.Glob, dir is not itself a pattern.
func matching(dir string, patterns []string) []string {
	if len(patterns) == 0 {
		return nil
	}
	entries, _ := os.ReadDir(dir) // a folder that can't be read holds nothing of use
	var paths []string
	for _, e := range entries {
		if slices.ContainsFunc(patterns, func(p string) bool { ok, _ := filepath.Match(p, e.Name()); return ok }) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return slices.Compare(numbers(b), numbers(a)) })
	return paths
}

func numbers(path string) []int {
	var ns []int
	for _, digits := range strings.FieldsFunc(filepath.Base(path), func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits)
		ns = append(ns, n)
	}
	return ns
}

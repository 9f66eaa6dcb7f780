package ffi

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// OffVariable names the environment variable that, set to "off", keeps every
// library from loading.
const OffVariable = "WEFT_CUDA"

// ErrNotFound matches the error for a library that is not installed, is
// switched off, or cannot exist in this build. It does not match the error for
// one that is present but unusable.
var ErrNotFound = errors.New("library not found")

// Library describes a shared library and holds it once loaded.
type Library struct {
	// Name is what messages call the library.
	Name string
	// Advice, if set, says how to install it.
	Advice func() string
	// Variable is the environment variable that names the library's file or
	// folder. When it is set, no other place is tried.
	Variable string
	// Linux and Windows list the file names, best first.
	Linux, Windows []string
	// Driver marks a library that comes with the driver, not with a toolkit.
	Driver bool
	// OwnVersions marks a library whose releases are not tied to CUDA's.
	OwnVersions bool
	// Wheel is the library's folder under "nvidia" in CUDA 12's pip wheels.
	Wheel string
	// Companions are patterns for files that the library later opens by bare
	// name. They are loaded from its folder, which the loader may not search.
	Companions []string
	// Avoid, if set, tells a file that this machine can't run. That is loaded only if
	// no place has another. It gets the base name, and a lookup that loads the file.
	Avoid func(name string, lookup func(symbol string) uintptr) bool
	// Check, if set, can turn down a file that loaded. The search goes on.
	Check func(lookup func(symbol string) uintptr) error
	// Aliases, if set, gives the names to try when a symbol is missing.
	Aliases func(symbol string) []string
	// Status turns a status code other than zero into an error.
	Status func(code int32) error

	once   sync.Once
	handle uintptr
	path   string
	err    error
}

// Load loads the library on its first call, and always gives that call's result.
// The error is a *LoadError.
func (l *Library) Load() error {
	l.once.Do(func() {
		traceFromEnvironment()
		l.err = l.load()
	})
	return l.err
}

// Path loads the library and returns its file.
func (l *Library) Path() (string, error) {
	err := l.Load()
	return l.path, err
}

// Lookup loads the library and returns the address of a symbol, or zero.
func (l *Library) Lookup(symbol string) uintptr {
	if l.Load() != nil {
		return 0
	}
	if addr := lookup(l.handle, symbol); addr != 0 || l.Aliases == nil {
		return addr
	}
	for _, alias := range l.Aliases(symbol) {
		if addr := lookup(l.handle, alias); addr != 0 {
			return addr
		}
	}
	return 0
}

func (l *Library) load() error {
	if !Supported {
		return &LoadError{Library: l.Name, Reason: "this program was built without CUDA support", missing: true}
	}
	switch v := os.Getenv(OffVariable); v {
	case "", "on":
	case "off":
		return &LoadError{Library: l.Name, Reason: OffVariable + "=off", missing: true}
	default:
		return &LoadError{Library: l.Name, Reason: fmt.Sprintf("%s is %q, and must be on or off", OffVariable, v)}
	}

	places := hostSearch().places(l)
	if l.Avoid != nil {
		for _, p := range places {
			if l.loadFirst(slices.DeleteFunc(p.files(), l.avoids)) == nil {
				return nil
			}
		}
	}
	failure := &LoadError{Library: l.Name, missing: true}
	for _, place := range places {
		err := l.loadFirst(place.files())
		if err == nil {
			return nil
		}
		failure.missing = failure.missing && errors.Is(err, errAbsent)
		failure.Tried = append(failure.Tried, Attempt{place.String(), err})
	}
	if v := os.Getenv(l.Variable); v != "" {
		// A mistyped override must not pass for a machine without the library.
		failure.Reason, failure.missing = fmt.Sprintf("%s is %q", l.Variable, v), false
		failure.Advice = "Set it to the library's file or folder, or unset it."
	} else if l.Advice != nil {
		failure.Advice = l.Advice()
	}
	return failure
}

func (l *Library) avoids(file string) bool {
	var handle uintptr
	avoid := l.Avoid(filepath.Base(file), func(symbol string) uintptr {
		if handle == 0 {
			handle, _ = open(file) // loadFile meets the error too
		}
		if handle == 0 {
			return 0
		}
		return lookup(handle, symbol)
	})
	if handle != 0 {
		unload(handle)
	}
	return avoid
}

var errAbsent = errors.New("not there")

// loadFirst takes the first usable file, or says why the first that exists is of no use.
func (l *Library) loadFirst(files []string) error {
	first := errAbsent
	for _, name := range files {
		err := l.loadFile(name)
		if err == nil {
			return nil
		}
		if errors.Is(first, errAbsent) {
			first = err
		}
	}
	return first
}

func (l *Library) loadFile(name string) error {
	handle, err := open(name)
	if err != nil {
		return err
	}
	path := pathOf(handle, name)
	if l.Check != nil {
		if err := l.Check(func(symbol string) uintptr { return lookup(handle, symbol) }); err != nil {
			unload(handle)
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, companion := range matching(filepath.Dir(path), l.Companions) {
		_, _ = open(companion) // the library itself reports one that it needs and lacks
	}
	l.handle, l.path = handle, path
	return nil
}

// LoadError says why a library could not be loaded.
type LoadError struct {
	Library string
	// Reason is set when a variable or the build limited the search.
	Reason string
	// Tried lists each place that was searched, in order.
	Tried  []Attempt
	Advice string

	missing bool
}

// Attempt is one place in which a library was sought, and what was wrong there.
type Attempt struct {
	Place string
	Err   error
}

func (e *LoadError) Error() string {
	var b strings.Builder
	b.WriteString(e.Library)
	if e.missing {
		b.WriteString(" is not available")
	} else {
		b.WriteString(" cannot be loaded")
	}
	if e.Reason != "" {
		b.WriteString(": " + e.Reason)
	}
	if e.Advice != "" {
		b.WriteString(". " + e.Advice)
	}
	if len(e.Tried) > 0 {
		b.WriteString(" Tried:")
	}
	for _, a := range e.Tried {
		fmt.Fprintf(&b, "\n\t%s: %v", a.Place, a.Err)
	}
	return b.String()
}

// Unwrap returns ErrNotFound, or else the faults of the files that were found.
func (e *LoadError) Unwrap() []error {
	if e.missing {
		return []error{ErrNotFound}
	}
	var errs []error
	for _, a := range e.Tried {
		errs = append(errs, a.Err)
	}
	return errs
}

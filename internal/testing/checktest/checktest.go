// Package checktest has the assertions that tests of the host API share.
package checktest

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
)

// OK ends the test on an error.
func OK(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Result is a value that a test can't go on without.
type Result[T any] struct {
	Value T
	Err   error
}

// Try takes the results of a call.
func Try[T any](v T, err error) Result[T] { return Result[T]{v, err} }

// Must returns the value, or ends the test.
func (r Result[T]) Must(tb testing.TB) T {
	tb.Helper()
	OK(tb, r.Err)
	return r.Value
}

// Is wants an error that matches target.
func Is(tb testing.TB, err, target error) {
	tb.Helper()
	if !errors.Is(err, target) {
		tb.Errorf("got error %v, want one that matches %q", err, target)
	}
}

// Says wants an error with some text in it.
func Says(tb testing.TB, err error, text string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		tb.Errorf("got error %v, want one with %q", err, text)
	}
}

// Panics wants a kernel's panic with the message, at a line of the named file.
func Panics(tb testing.TB, err error, file, message string) {
	tb.Helper()
	if p, ok := errors.AsType[*cuda.PanicError](err); !ok || p.Message != message || !strings.HasSuffix(p.File, "/"+file) {
		tb.Errorf("got error %v, want the panic %q in %s", err, message, file)
	}
}

// Equal wants two values to be the same.
func Equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Same ends the test at the first element that differs.
func Same[T comparable](tb testing.TB, what string, got, want []T) {
	tb.Helper()
	if len(got) != len(want) {
		tb.Fatalf("%s: got %d elements, want %d", what, len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			tb.Fatalf("%s: element %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

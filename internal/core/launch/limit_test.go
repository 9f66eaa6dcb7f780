package launch

import (
	"reflect"
	"strings"
	"testing"
)

func TestArgumentsOfACUDAKernelStopAtTheLimit(t *testing.T) {
	l := cLayout{f: &Function{}}
	if err := l.add("all", reflect.TypeFor[[32764]byte](), 0); err != nil {
		t.Fatal(err)
	}
	if err := l.add("more", reflect.TypeFor[byte](), 0); err == nil || !strings.Contains(err.Error(), "limit of 32764") {
		t.Errorf("got the error %v", err)
	}
}

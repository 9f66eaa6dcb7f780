package randprog_test

import (
	"reflect"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/randprog"
)

func TestSeedFixesProgram(t *testing.T) {
	for seed := range uint64(200) {
		p := randprog.Generate(seed)
		if !reflect.DeepEqual(p, randprog.Generate(seed)) {
			t.Fatalf("seed %d gave two programs", seed)
		}
	}
}

func TestComparisonSeesEachKindOfDifference(t *testing.T) {
	in := randprog.Input{Memory: []byte{1, 2, 3, 4}, X: randprog.Span{Offset: 0, Len: 1}, Z: randprog.Span{Offset: 2, Len: 1}}
	program := &randprog.Program{
		Source: "ordered\nor not" + randprog.Unordered, Mode: randprog.Grid, ElemBytes: [3]int{1, 1, 1}, Inputs: []randprog.Input{in},
	}
	kernel := &abi.Kernel{Params: []abi.Param{{Name: "x"}, {Name: "z", Writes: true}}}
	at := func(thread, line int, message string) *randprog.Panic {
		return &randprog.Panic{Thread: [3]int{thread}, File: "k.go", Line: line, Message: message}
	}
	returns := randprog.Outcome{Memory: []byte{1, 2, 9, 4}}
	panics := randprog.Outcome{Panics: []randprog.Panic{*at(0, 1, "a"), *at(1, 2, "b")}}
	for _, c := range []struct {
		name     string
		want     randprog.Outcome
		memory   []byte
		panicked *randprog.Panic
		same     bool
	}{
		{"same result", returns, []byte{1, 2, 9, 4}, nil, true},
		{"other result", returns, []byte{1, 2, 8, 4}, nil, false},
		{"stray store", returns, []byte{1, 2, 9, 0}, nil, false},
		{"write not declared", randprog.Outcome{Memory: []byte{0, 2, 3, 4}}, []byte{0, 2, 3, 4}, nil, false},
		{"extra panic", returns, []byte{1, 2, 9, 4}, at(0, 1, "a"), false},
		{"missing panic", panics, in.Memory, nil, false},
		{"same panic, any output", panics, []byte{1, 2, 7, 4}, at(0, 1, "a"), true},
		{"same panic, stray store", panics, []byte{0, 2, 3, 4}, at(0, 1, "a"), false},
		{"other message", panics, in.Memory, at(0, 1, "b"), false},
		{"other message on an unordered line", panics, in.Memory, at(1, 2, "a"), true},
		{"other line", panics, in.Memory, at(1, 1, "b"), false},
		{"other thread", panics, in.Memory, at(2, 1, "a"), false},
	} {
		err := sample{Program: program, Want: []randprog.Outcome{c.want}}.compare(0, kernel, c.memory, c.panicked)
		if (err == nil) != c.same {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

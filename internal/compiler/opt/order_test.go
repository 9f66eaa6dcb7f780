package opt

import (
	"slices"
	"testing"
)

func TestPassesRunInTheStatedOrder(t *testing.T) {
	names := Names()
	for _, pair := range order {
		first, then := slices.Index(names, pair.first), slices.Index(names, pair.then)
		if first < 0 || then < 0 || first >= then {
			t.Errorf("%s must come before %s, but they are at %d and %d", pair.first, pair.then, first, then)
		}
	}
	for i, name := range names {
		if slices.Index(names, name) != i || name == threading {
			t.Errorf("%s names two things", name)
		}
	}
}

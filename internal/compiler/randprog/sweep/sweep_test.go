package sweep

import (
	"slices"
	"strings"
	"testing"
)

func find(t *testing.T, all []*Expr, text string) *Expr {
	t.Helper()
	i := slices.IndexFunc(all, func(e *Expr) bool { return e.String() == text })
	if i < 0 {
		t.Fatalf("the sweep lacks %s", text)
	}
	return all[i]
}

// These are two that ptxas has got wrong.
func TestCheckSeesAWrongResult(t *testing.T) {
	all := Expressions(0)
	t.Log(len(all), "expressions")
	rows := []Row{{Int16: [columns]int16{-32768}, Int32: [columns]int32{-9, -9, -2}}}
	for _, c := range []struct {
		text         string
		right, wrong int64
	}{
		{"v0 := r.int16[0]; v1 := -v0; v2 := int32(v1); *result = uint64(v2)", -32768, 32768},
		{"v0 := r.int32[0]; v1 := r.int32[1]; v2 := -v1; v3 := max(v0, v2); v4 := r.int32[2]; v5 := max(v3, v4); *result = uint64(v5)", 9, -2},
	} {
		e := find(t, all, c.text)
		if err := e.Check(rows, []uint64{uint64(c.right)}); err != nil {
			t.Error(err)
		}
		if err := e.Check(rows, []uint64{uint64(c.wrong)}); err == nil || !strings.Contains(err.Error(), c.text) {
			t.Errorf("for %d, got %v", c.wrong, err)
		}
	}
}

func TestAnyThreeColumnsHaveEveryCombination(t *testing.T) {
	for omitted := range columns {
		seen := map[[columns]int64]bool{}
		for _, r := range Rows() {
			r.Int64[omitted] = 0
			seen[r.Int64] = true
		}
		if len(seen) != edgeCount*edgeCount*edgeCount {
			t.Errorf("without column %d, there are %d combinations", omitted, len(seen))
		}
	}
}

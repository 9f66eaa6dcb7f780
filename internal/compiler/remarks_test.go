package compiler_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

// Each line's comment has the start of each remark that it should get.
const remarked = preamble + `//weft:kernel
func Rows(t gpu.Thread, out, x []float32, start, at []int32) {
	i := t.Global().X
	if i >= len(out) {
		return
	}
	var sum float32
	from, to := int(start[i]), int(start[i+1]) // index went to the launcher
	for j := from; j < to; j++ {
		k := at[j] // index left its loop
		sum += x[k] // index stayed in its loop: it depends on what the loop loads
	}
	out[i] = sum + x[from] // index is in no loop
}

//weft:kernel
func Slow(t gpu.Thread, out []float32, seed uint64, n int32) {
	var counts [64]float32
	for i := int32(0); i < n; i++ { // not unrolled: it has a barrier
		seed = seed*6364136223846793005 + 1 // 64-bit arithmetic
		k := uint32(seed) % 64
		counts[k]++ // local memory
		out[0] = float32(float64(out[0])*0.1 + 3) // float64 arithmetic; index
		t.Sync()
	}
	if len(out) > 0 {
		out[0] = counts[n&63]
	}
}

//weft:kernel
func Probe(t gpu.Thread, x []int32, n int32) {
	for i := int32(0); i < n; i++ { // not unrolled: a check stayed in it
		x[i^5] = 1 // index stayed in its loop: the index isn't known to only rise
	}
}
`

func TestRemarksSayWhatBecameOfEachLine(t *testing.T) {
	pkg := loadtest.Source(t, remarked)
	without := Try(pkg.Compile(compiler.Config{})).Must(t).Output.Kernels
	got := map[int][]string{}
	for i, k := range Try(pkg.Compile(compiler.Config{Remarks: true})).Must(t).Output.Kernels {
		if !reflect.DeepEqual(k.Modules, without[i].Modules) {
			t.Errorf("remarks change the code of %s", k.Name)
		}
		for _, r := range k.Remarks {
			got[r.Pos.Line] = append(got[r.Pos.Line], strings.TrimSpace(r.Subject+" "+r.Text))
		}
	}
	for i, line := range strings.Split(remarked, "\n") {
		var want []string
		if _, comment, ok := strings.Cut(line, " // "); ok {
			want = strings.Split(comment, "; ")
		}
		if texts := slices.Compact(slices.Sorted(slices.Values(got[i+1]))); !slices.EqualFunc(texts, want, strings.HasPrefix) {
			t.Errorf("line %d gets %q: %s", i+1, texts, line)
		}
	}
}

package main

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// The kernel reaches packages that have files, or assembly, for each system and processor.
const portable = `
-- k.go --
package app

import (
	"bytes"
	"math"
	"math/bits"
	"math/cmplx"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/gpu"
)

var table = [2]float64{math.Sqrt(2), math.Floor(2.5)}

//weft:kernel
func K(t gpu.Thread, x []float64, text []byte) {
	x[0] = math.Gamma(x[1]) + math.Hypot(x[2], x[3]) + math.Mod(x[4], table[len(x)&1]) + real(cmplx.Sqrt(complex(x[5], 1)))
	n := bits.Len(uint(len(x))) + bits.UintSize + math.MaxInt>>40 + strconv.IntSize + bytes.IndexByte(text, 'a')
	text[0] = byte(strings.Count(strconv.Itoa(n), "1"))
}
`

func TestSlowEveryPlatformGeneratesTheSameBytes(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	m := newModule(t, portable).with("WEFT_CACHE=off")
	m.run(0, "weft gen")
	want := m.generated()
	for _, env := range [][]string{{"GOOS=darwin", "GOARCH=arm64"}, {"GOOS=windows", "GOARCH=amd64"}} {
		OK(t, os.Remove(filepath.Join(m.dir, "zweft.bin")))
		if m.compilingQuickly("all").with(env...).run(0, "weft gen"); !maps.Equal(m.generated(), want) {
			t.Errorf("%s gave other bytes", env)
		}
	}
}

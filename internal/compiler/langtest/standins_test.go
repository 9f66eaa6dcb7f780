package langtest

import (
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// These parts of the standard library reach assembly or the runtime, for which
// the compiler has stand-ins.
func TestSlowStandardLibraryRunsOnStandIns(t *testing.T) {
	testenv.Slow(t)
	testSnippets(t, []snippet{
		{
			name:  "Hashes",
			decls: `import ("crypto/md5"; "crypto/sha256")`,
			body:  `a, b := sha256.Sum256([]byte("abcd"[:n])), md5.Sum([]byte("abcd"[:n]))` + "\nreturn int(a[0])<<24 | int(a[31])<<16 | int(b[0])<<8 | int(b[15])",
			want:  0xba_ad_90_72,
		},
		{
			name:  "Text",
			decls: `import ("bytes"; "strconv"; "strings")`,
			body: `var buffer bytes.Buffer
buffer.WriteString(strconv.Itoa(-n * 111))
var text strings.Builder
text.WriteString("warp and weft")
text.Write(buffer.Bytes())
s := text.String()
return strings.Index(s, "ft-3")*100 + strings.Count(s, "3")*10 + bytes.IndexByte([]byte(s), 'r')`,
			want: 1132,
		},
	})
}

// gonum's pure Go imports packages that its assembly doesn't need.
func TestSlowGonumRunsAsPureGo(t *testing.T) {
	testenv.Slow(t)
	testSnippets(t, []snippet{{
		name:  "Statistics",
		decls: `import ("gonum.org/v1/gonum/floats"; "gonum.org/v1/gonum/stat")`,
		body: `x := []float64{float64(n), 4, 0, -3, 6}
digits := 0
for _, v := range [...]float64{floats.Sum(x), floats.Dot(x, x), floats.Norm(x[:2], 2), stat.Mean(x, nil), stat.Variance(x, nil)} {
	digits = digits*100 + int(v+0.25)
}
return digits`,
		want: 10_70_05_02_12,
	}})
}

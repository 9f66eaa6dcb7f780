package ptxsim_test

import (
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/ptxsim"
)

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct{ decls, body, want string }{
		{"", "add.u32 %r0, %d0, 1;", "PTX line 16: add.u32 %r0, %d0, 1: %d0 has 64 bits, not 32"},
		{"", "add.u32 %r16, 1, 1;", `"%r16" is not a register`},
		{"", "add.u32 %r0, 1;", "too few operands"},
		{"", "not.b32 %r0, 1, 1;", "3 operands, not 2"},
		{"", "add.f32 %r0, %r0, 1;", "the integer 1 is given for a float"},
		{"", "add.odd.u32 %r0, 1, 1;", ".odd: unsupported"},
		{"", "tex.1d.v4.f32.s32 {%r0, %r1, %r2, %r3}, [%d0, {%r0}];", "unsupported"},
		{"", "ld.global.u32 %r0, [%r1];", "too narrow"},
		{"", "{ L: } bra L;", "the label L is not defined"},
		{".func f();", "call f;", "f is called but not defined"},
		{".func f(.param .b64 x) { ret; }", ".param .b32 a; call f, (a);", "not a .param of 8 bytes"},
		{".global .u8 x[1] = {1, 2};", "", "its initializer 2"},
	} {
		if _, err := ptxsim.Parse(kernel{decls: c.decls, body: c.body}.text()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s%s: got the error %v, want %q", c.decls, c.body, err, c.want)
		}
	}
}

func TestTextThatIsCutShortIsAnError(t *testing.T) {
	text := kernel{decls: variables + factorial, body: callFactorial + startCopy}.text()
	for n := range len(text) {
		m, err := ptxsim.Parse(text[:n])
		if err == nil {
			_, err = m.Run(t.Context(), &ptxsim.Launch{Entry: "k"})
		}
		if err == nil {
			t.Fatalf("the first %d bytes ran", n)
		}
	}
}

func TestABlockMustFitItsKernel(t *testing.T) {
	if _, err := (kernel{threads: 257}).run(t, 0); err == nil || !strings.Contains(err.Error(), "exceeds the limit of 256") {
		t.Errorf("got the error %v", err)
	}
}

func BenchmarkLoop(b *testing.B) {
	m, err := ptxsim.Parse(kernel{decls: sharedWords, body: `mov.u32 %r0, 0; mov.f32 %r2, 0.0; st.shared.u32 [s], 1;
		L: ld.shared.u32 %r1, [s]; xor.b32 %r1, %r1, %r0; shl.b32 %r1, %r1, 1; cvt.u64.u32 %d0, %r1; fma.rn.f32 %r2, %r2, 0.5, 1.0;
		add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 1000; @%p0 bra L;`}.text())
	if err != nil {
		b.Fatal(err)
	}
	var total int64
	for b.Loop() {
		steps, err := m.Run(b.Context(), &ptxsim.Launch{Entry: "k", Block: [3]int{64}, Args: make([]byte, 16)})
		if err != nil {
			b.Fatal(err)
		}
		total += steps
	}
	b.ReportMetric(float64(total)/1e6/b.Elapsed().Seconds(), "Minstr/s")
}

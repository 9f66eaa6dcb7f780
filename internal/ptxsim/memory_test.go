package ptxsim_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/ptxsim"
)

const (
	variables = `.global .align 4 .u32 table[3] = {10, 20, 30};
		.const .align 8 .u64 pointer = generic(table)+4;
		.global .align 8 .u8 bytes[8] = {0xFF(generic(table)), 0xFF00(generic(table)), 0, 0, 0, 0, 0xFF000000000000(generic(table))};
		.shared .align 16 .b8 s[32];
		.extern .shared .align 16 .b8 dynamic[];`
	// factorial keeps its argument in local memory over the call.
	factorial = `.func (.param .b32 y) f(.param .b32 x);
		.func (.param .b32 y) f(.param .b32 x) {
			.local .b32 saved; .reg .b32 a, b; .reg .pred p;
			ld.param.b32 a, [x]; st.local.b32 [saved], a; mov.b32 b, 1;
			setp.eq.u32 p, a, 0; @p bra done;
			{ .param .b32 in; .param .b32 res; sub.u32 a, a, 1; st.param.b32 [in+0], a; call.uni (res), f, (in); ld.param.b32 b, [res]; }
			ld.local.b32 a, [saved]; mul.lo.u32 b, a, b;
		done:
			st.param.b32 [y], b; ret;
		}`
	callFactorial = ".param .b32 x; .param .b32 y; st.param.b32 [x], %r1; call (y), f, (x); ld.param.b32 %r0, [y];"
	startCopy     = "st.u32 [%out+8], 5; cp.async.ca.shared.global [s], [%out+8], 8, 4; cp.async.commit_group;"
)

func TestMemoryAndCalls(t *testing.T) {
	for _, c := range []struct {
		name, body string
		want       uint32
	}{
		{"an address in an initializer", "ld.const.u64 %d0, [pointer]; ld.u32 %r0, [%d0+4];", 30},
		{"an address byte by byte", "ld.global.u64 %d0, [bytes]; ld.u32 %r0, [%d0];", 10},
		{"a signed load", "st.shared.u8 [s+1], 0xfe; ld.shared.s8 %r0, [s+1];", 0xfffffffe},
		{"vectors", "st.shared.v4.u16 [s+8], {1, 2, 3, 4}; ld.shared.v2.u32 {%r1, %r0}, [s+8];", 0x40003},
		{"a generic address", "cvta.shared.u64 %d0, dynamic; st.u32 [%d0+60], 7; cvta.to.shared.u64 %d1, %d0; ld.shared.u32 %r0, [%d1+60];", 7},
		{"an offset that wraps", "mov.u32 %r1, s; sub.u32 %r1, %r1, 4; st.shared.u32 [%r1+4], 3; ld.shared.u32 %r0, [s];", 3},
		{"windows", `.local .b32 l; cvta.local.u64 %d0, l; isspacep.local %p0, %d0; isspacep.global %p1, %d0;
			selp.u32 %r0, 1, 0, %p0; @%p1 mov.u32 %r0, 2;`, 1},
		{"a parameter's address", "cvta.param.u64 %d0, out; ld.u32 %r0, [%d0+4];", outAddress >> 32},
		{"recursion", "mov.u32 %r1, 5;" + callFactorial, 120},
		{"a copy that ignores its source", "st.shared.u32 [s], 5; setp.eq.u32 %p0, 0, 0; cp.async.ca.shared.global [s], [%out+8], 4, %p0; cp.async.wait_all; ld.shared.u32 %r0, [s]; add.u32 %r0, %r0, 7;", 7},
		{"a copy fills with zeros", startCopy + "cp.async.wait_group 0; ld.shared.v2.u32 {%r1, %r2}, [s]; add.u32 %r0, %r1, %r2;", 5},
		{"atomic wrap-around", "st.shared.u32 [s], 0; atom.shared.dec.u32 %r0, [s], 9; atom.shared.inc.u32 %r0, [s], 9; ld.shared.u32 %r1, [s]; add.u32 %r0, %r0, %r1;", 9},
		{"ld.global.nc beside a write", "st.u8 [%out+8], 1; ld.global.nc.u8 %r0, [%out+9];", 0},

		{"an undefined value that isn't selected", "add.u32 %r1, %r9, 1; setp.eq.u32 %p0, %t, 0; selp.u32 %r0, 4, %r1, %p0;", 4},
		{"an undefined predicate that doesn't decide", "setp.eq.u32 %p0, %t, 0; or.pred %p0, %p0, %p3; @%p0 mov.u32 %r0, 4;", 4},
		{"padding", "st.shared.u8 [s], 4; ld.shared.u64 %d0, [s]; st.u64 [%out+8], %d0; cvt.u32.u8 %r0, %d0; setp.eq.u32 %p0, %r0, 0; @%p0 trap;", 4},
	} {
		got, err := kernel{decls: variables + factorial, body: c.body + keep}.run(t, 0)
		if got[0] != c.want || err != nil {
			t.Errorf("%s: got %#x and the error %v, want %#x", c.name, got[0], err, c.want)
		}
	}
}

func TestUndefinedValuesCanBeAllowed(t *testing.T) {
	m, err := ptxsim.Parse(kernel{body: "@%p0 exit;"}.text())
	if err != nil {
		t.Fatal(err)
	}
	for _, allow := range []bool{false, true} {
		_, err := m.Run(t.Context(), &ptxsim.Launch{Entry: "k", Args: make([]byte, 16), AllowUndefined: func() bool { return allow }})
		if (err == nil) != allow {
			t.Errorf("allowed %v: got the error %v", allow, err)
		}
	}
}

func TestTraps(t *testing.T) {
	const decide = "setp.eq.u32 %p0, %r0, 0; @%p0 exit;"
	for _, c := range []struct {
		name, body string
		want       ptxsim.TrapKind
	}{
		{"past a buffer", "ld.u32 %r0, [%out+16];", ptxsim.OutOfBounds},
		{"nil", "mov.u64 %d0, 0; st.u32 [%d0], 1;", ptxsim.OutOfBounds},
		{"across a variable's end", "ld.global.u64 %d0, [table+8];", ptxsim.OutOfBounds},
		{"past dynamic shared memory", "st.shared.u8 [dynamic+64], 1;", ptxsim.OutOfBounds},
		{"past a local variable", ".local .b32 a; .local .b32 b; st.local.u32 [b+4], 1;", ptxsim.OutOfBounds},
		{"the wrong space", "cvta.shared.u64 %d0, s; ld.global.u32 %r0, [%d0];", ptxsim.OutOfBounds},
		{"unaligned", "ld.u32 %r0, [%out+2];", ptxsim.Unaligned},
		{"more alignment than was declared", "ld.global.u64 %d0, [table];", ptxsim.Unaligned},
		{"a write to a constant", "cvta.const.u64 %d0, pointer; st.u32 [%d0], 1;", ptxsim.ReadOnly},
		{"a register", decide, ptxsim.Undefined},
		{"shared memory", "ld.shared.u32 %r0, [s];" + decide, ptxsim.Undefined},
		{"local memory", ".local .b32 a; st.local.u16 [a], 0; ld.local.u32 %r0, [a];" + decide, ptxsim.Undefined},
		{"an address", "ld.u32 %r0, [%d0];", ptxsim.Undefined},
		{"a float that is stored", "add.f32 %r0, %r0, 1.0; st.f32 [%out], %r0;", ptxsim.Undefined},
		{"a division by zero", "div.u32 %r0, 1, 0;" + decide, ptxsim.Undefined},
		{"a lane that doesn't exist", "shfl.sync.idx.b32 %r0, %t, 5, 31, -1;" + decide, ptxsim.Undefined},
		{"a copy that isn't waited for", "st.shared.u32 [s], 1;" + startCopy + "cp.async.wait_group 1; ld.shared.u32 %r0, [s];" + decide, ptxsim.Undefined},
		{"a write after ld.global.nc", "ld.global.nc.u64 %d0, [%out]; st.u8 [%out+7], 1;", ptxsim.NonCoherent},
		{"ld.global.nc after an atomic", "red.add.u32 [%out], 1; ld.global.nc.u32 %r0, [%out];", ptxsim.NonCoherent},
		{"different barriers", "bar.sync %t;", ptxsim.Deadlock},
		{"a block's barrier and a warp's", "setp.eq.u32 %p0, %t, 0; @%p0 bar.sync 0; @!%p0 bar.warp.sync 3;", ptxsim.Deadlock},
		{"an endless loop", "L: bra L;", ptxsim.TooLong},
		{"a lane outside its mask", "bar.warp.sync 1;", ptxsim.Illegal},
	} {
		_, err := kernel{decls: variables, threads: 2, body: c.body}.run(t, 0)
		if trap, ok := errors.AsType[*ptxsim.Trap](err); !ok || trap.Kind != c.want || !strings.HasPrefix(err.Error(), "example.com/k.go:7: ") {
			t.Errorf("%s: got the error %v", c.name, err)
		}
	}
}

package ptxsim_test

import (
	"strings"
	"testing"
)

// The last instruction of each case puts its result in %h0, %r0, %d0 or %p0.
func TestInstructions(t *testing.T) {
	const (
		one, two, three = "0f3F800000", "0f40000000", "0f40400000"
		tiny, nan       = "0f00000001", "0f7FC00000"
		maxSingle       = "0f7F7FFFFF"
		oneD, tinyD     = "0d3FF0000000000000", "0d0000000000000001"
	)
	for _, c := range []struct {
		code string
		want uint64
	}{
		{"add.s16 %h0, 0x7fff, 0x8002", 1},
		{"sub.u32 %r0, 1, 2", 0xffffffff},
		{"add.sat.s32 %r0, 0x7fffffff, 5", 0x7fffffff},
		{"neg.s64 %d0, 1", 1<<64 - 1},
		{"abs.s32 %r0, -7", 7},
		{"min.s32 %r0, -1, 1", 0xffffffff},
		{"min.u32 %r0, -1, 1", 1},
		{"max.s16 %h0, -1, 1", 1},
		{"mul.lo.s32 %r0, -3, 5", 0xfffffff1},
		{"mul.hi.s32 %r0, -3, 5", 0xffffffff},
		{"mul.hi.u32 %r0, -3, 5", 4},
		{"mul.hi.s64 %d0, -3, -5", 0},
		{"mul.hi.u64 %d0, -3, -5", 1<<64 - 8},
		{"mad.wide.s32 %d0, -1, 4, 10", 6},
		{"mad.wide.u32 %d0, -1, 4, 10", 1<<34 + 6},
		{"mul.wide.s16 %r0, -2, 0x4000", 0xffff8000},
		{"div.s32 %r0, -7, 2", 0xfffffffd},
		{"rem.s32 %r0, -7, 2", 0xffffffff},
		{"div.u64 %d0, -1, 2", 1<<63 - 1},
		{"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 2, 3", 6},
		{"sub.cc.u64 %d1, 0, 1; subc.u64 %d0, 5, 3", 1},
		{"mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0", 0xffffffff},

		{"not.b16 %h0, 1", 0xfffe},
		{"shl.b32 %r0, 1, 32", 0},
		{"shr.s32 %r0, -8, 200", 0xffffffff},
		{"shr.u64 %d0, -1, 63", 1},
		{"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3},
		{"shf.r.clamp.b32 %r0, 1, 2, 40", 2},
		{"prmt.b32 %r0, 0x03820100, 0x07060504, 0xa740", 0xff070400},
		{"bfe.u32 %r0, 0xabcd, 4, 8", 0xbc},
		{"bfe.s32 %r0, 0xabcd, 4, 8", 0xffffffbc},
		{"bfe.s32 %r0, 0x80000000, 28, 8", 0xfffffff8},
		{"bfi.b64 %d0, 0xfff, 1, 56, 4", 0x0f00000000000001},
		{"brev.b32 %r0, 3", 0xc0000000},
		{"clz.b64 %r0, 1", 63},
		{"popc.b32 %r0, -1", 32},
		{"bfind.u32 %r0, 0", 0xffffffff},
		{"bfind.shiftamt.s32 %r0, -5", 29},
		{"mov.b64 %d0, {1, 2}", 2<<32 | 1},
		{"mov.b32 {_, %h1}, 0x12345678; mov.b16 %h0, %h1", 0x1234},

		{"setp.lt.s32 %p0, -1, 0", 1},
		{"setp.lt.u32 %p0, -1, 0", 0},
		{"setp.ge.s16 %p0, 3, 3", 1},
		{"setp.ne.f32 %p0, " + nan + ", " + one, 0},
		{"setp.neu.f32 %p0, " + nan + ", " + one, 1},
		{"setp.gt.ftz.f32 %p0, " + tiny + ", 0.0", 0},
		{"mov.pred %p1, 0; setp.eq.or.u32 %p1|%p2, 1, 1, %p1; mov.pred %p0, %p2", 0},
		{"testp.subnormal.f64 %p0, " + tinyD, 1},

		{"cvt.s64.s8 %d0, 0x80", 1<<64 - 128},
		{"mov.b32 %r1, 0x1ff; cvt.u32.u8 %r0, %r1", 0xff},
		{"cvt.s8.s32 %r0, 0x180", 0xffffff80},
		{"cvt.u16.s8 %r0, 0x80", 0xff80},
		{"cvt.sat.u8.s32 %r0, -4", 0},
		{"cvt.sat.s8.u32 %r0, -4", 127},
		{"cvt.rzi.s32.f32 %r0, -2.75", 0xfffffffe},
		{"cvt.rni.s32.f64 %r0, 2.5", 2},
		{"cvt.rmi.s64.f32 %d0, -0.25", 1<<64 - 1},
		{"cvt.rzi.u32.f32 %r0, -3.0", 0},
		{"cvt.rzi.s64.f32 %d0, " + maxSingle, 1<<63 - 1},
		{"cvt.rzi.s32.f32 %r0, " + nan, 0},
		{"cvt.rzi.s64.f32 %d0, " + nan, 1 << 63},
		{"cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5f000001},
		{"cvt.rz.f64.u64 %d0, -1", 0x43efffffffffffff},
		{"cvt.rm.f32.s32 %r0, -16777217", 0xcb800001},
		{"cvt.rpi.f32.f32 %r0, -0.5", 0x80000000},
		{"cvt.sat.f32.f32 %r0, " + nan, 0},
		{"cvt.ftz.f64.f32 %d0, " + tiny, 0},
		{"cvt.rn.f16.f32 %h0, 65520.0", 0x7c00},
		{"cvt.rz.f16.f32 %h0, 65520.0", 0x7bff},
		{"cvt.rn.f16.f32 %h0, 0f33000001", 1},
		{"cvt.rn.bf16.f32 %h0, 0f3F818000", 0x3f82},
		{"mov.b16 %h1, 0x8001; cvt.f32.f16 %r0, %h1", 0xb3800000},

		{"add.rp.f32 %r0, " + one + ", " + tiny, 0x3f800001},
		{"sub.rz.f32 %r0, " + one + ", " + tiny, 0x3f7fffff},
		{"sub.rm.f32 %r0, " + one + ", " + one, 0x80000000},
		{"mul.rm.f32 %r0, 0.0, " + one, 0},
		{"mul.rn.f64 %d0, -0.0, " + oneD, 1 << 63},
		{"mul.rz.f32 %r0, " + maxSingle + ", " + two, 0x7f7fffff},
		{"add.ftz.f32 %r0, " + tiny + ", " + tiny, 0},
		{"add.sat.f32 %r0, " + one + ", " + two, 0x3f800000},
		{"add.f32 %r0, " + nan + ", " + one, 0x7fffffff},
		{"fma.rn.f32 %r0, 0f3F800800, 0f3F800800, " + tiny, 0x3f801001},
		{"add.rm.f64 %d0, -1.0, -" + tinyD, 0xbff0000000000001},
		{"mul.rp.f64 %d0, " + tinyD + ", 0.25", 1},
		{"div.rn.f32 %r0, " + one + ", " + three, 0x3eaaaaab},
		{"div.rz.f32 %r0, " + one + ", " + three, 0x3eaaaaaa},
		{"div.approx.f32 %r0, " + maxSingle + ", " + maxSingle, 0},
		{"rcp.rp.f64 %d0, 3.0", 0x3fd5555555555556},
		{"rcp.approx.ftz.f64 %d0, 3.0", 0x3fd5555500000000},
		{"sqrt.rz.f64 %d0, 2.0", 0x3ff6a09e667f3bcc},
		{"rsqrt.approx.f32 %r0, 4.0", 0x3f000000},
		{"ex2.approx.ftz.f32 %r0, -130.0", 0},
		{"lg2.approx.f32 %r0, 8.0", 0x40400000},
		{"min.f32 %r0, " + nan + ", " + one, 0x3f800000},
		{"min.NaN.f32 %r0, " + nan + ", " + one, 0x7fffffff},
		{"max.f64 %d0, -0.0, 0.0", 0},
		{"copysign.f32 %r0, -0.0, " + two, 0xc0000000},
		{"mov.b32 %r1, 0x40003c00; fma.rn.f16x2 %r0, %r1, %r1, %r1", 0x46004000},
		{"mov.b16 %h1, 0x4040; mul.bf16 %h0, %h1, %h1", 0x4110},
	} {
		last := strings.Fields(c.code[strings.LastIndex(c.code, ";")+1:])
		store := map[string]string{
			"%h0,": "st.u16 [%out], %h0", "%r0,": "st.u32 [%out], %r0", "%d0,": "st.u64 [%out], %d0", "%p0,": "@%p0 st.u32 [%out], 1",
		}[last[1]]
		words, err := kernel{body: c.code + ";" + store + ";"}.run(t, 0)
		if got := uint64(words[1])<<32 | uint64(words[0]); got != c.want || err != nil {
			t.Errorf("%s: got %#x and the error %v, want %#x", c.code, got, err, c.want)
		}
	}
}

package ptxsim_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

const (
	keep = "st.global.u32 [%mine], %r0;"
	// exchange passes each thread's index to the next of 64.
	exchange = `mov.u32 %%r1, s; mad.lo.u32 %%r2, %%t, 4, %%r1; st.shared.u32 [%%r2], %%t; %s
		add.u32 %%r2, %%t, 63; and.b32 %%r2, %%r2, 63; mad.lo.u32 %%r2, %%r2, 4, %%r1; ld.shared.u32 %%r0, [%%r2];`
	sharedWords = ".shared .align 16 .b32 s[64];"
	meet        = "barrier.cluster.arrive; barrier.cluster.wait;"
	// readPeer loads s from the next of three blocks.
	readPeer = "add.u32 %r1, %cluster_ctarank, 1; rem.u32 %r1, %r1, 3; mov.u64 %d0, s; cvta.shared.u64 %d0, %d0; mapa.u64 %d0, %d0, %r1; ld.u32 %r0, [%d0];"
)

func TestThreadsWorkTogether(t *testing.T) {
	for _, c := range []struct {
		name string
		kernel
		want func(i int) int
	}{
		{"barrier", kernel{decls: sharedWords, blocks: 2, threads: 64, body: fmt.Sprintf(exchange, "bar.sync 0;") + keep},
			func(i int) int { return (i + 63) % 64 }},
		{"threads that exit count as arrived", kernel{threads: 70, body: `setp.ge.u32 %p0, %t, 40; @%p0 exit;
			setp.lt.u32 %p1, %t, 5; bar.red.popc.u32 %r0, 0, !%p1;` + keep},
			func(i int) int { return pick(i < 40, 35, 0) }},
		{"bar.red on predicates", kernel{threads: 40, body: `setp.eq.u32 %p0, %t, 39; bar.red.or.pred %p1, 0, %p0; bar.red.and.pred %p2, 0, %p0;
			selp.u32 %r0, 1, 0, %p1; @%p2 add.u32 %r0, %r0, 2;` + keep},
			func(int) int { return 1 }},
		{"barriers for part of a block", kernel{threads: 96, body: `setp.lt.u32 %p0, %t, 64; @%p0 bar.red.popc.u32 %r0, 1, 64, %p0;
			@!%p0 bar.red.popc.u32 %r0, 2, 32, !%p0;` + keep},
			func(i int) int { return pick(i < 64, 64, 32) }},
		{"shuffle up", kernel{threads: 32, body: "shfl.sync.up.b32 %r0|%p0, %t, 3, 0x1800, -1; @!%p0 add.u32 %r0, %r0, 100;" + keep},
			func(i int) int { return pick(i%8 >= 3, i-3, i+100) }},
		{"shuffle down", kernel{threads: 64, body: "shfl.sync.down.b32 %r0, %t, 5, 31, -1;" + keep},
			func(i int) int { return pick(i%32 < 27, i+5, i) }},
		{"butterfly", kernel{threads: 32, body: "shfl.sync.bfly.b32 %r0, %t, 9, 31, -1;" + keep}, func(i int) int { return i ^ 9 }},
		{"shuffle in segments", kernel{threads: 32, body: "shfl.sync.idx.b32 %r0, %t, 18, 0x101f, -1;" + keep}, func(i int) int { return i&16 + 2 }},
		{"ballot in a short warp", kernel{threads: 6, body: "setp.ne.u32 %p0, %t, 1; vote.sync.ballot.b32 %r0, %p0, -1;" + keep},
			func(int) int { return 0b111101 }},
		{"votes in two masks", kernel{threads: 32, body: `setp.lt.u32 %p0, %t, 16; selp.b32 %r1, 0xffff, 0xffff0000, %p0; setp.lt.u32 %p1, %t, 20;
			vote.sync.all.pred %p2, %p1, %r1; vote.sync.any.pred %p3, !%p1, %r1; selp.u32 %r0, 1, 0, %p2; @%p3 add.u32 %r0, %r0, 2;` + keep},
			func(i int) int { return pick(i < 16, 1, 2) }},
		{"match", kernel{threads: 8, body: "and.b32 %r1, %t, 1; match.any.sync.b32 %r0, %r1, -1;" + keep}, func(i int) int { return 0x55 << (i % 2) }},
		{"redux without lanes that exit", kernel{threads: 32, body: "setp.gt.u32 %p0, %t, 9; @%p0 exit; redux.sync.add.u32 %r0, %t, -1;" + keep},
			func(i int) int { return pick(i < 10, 45, 0) }},
		{"signed redux", kernel{threads: 32, body: "sub.s32 %r1, 7, %t; redux.sync.min.s32 %r0, %r1, -1;" + keep}, func(int) int { return -24 }},
		{"active mask", kernel{threads: 8, body: "setp.lt.u32 %p0, %t, 3; @%p0 activemask.b32 %r0; @!%p0 activemask.b32 %r0;" + keep},
			func(i int) int { return pick(i < 3, 0x07, 0xf8) }},
		{"atomic sum", kernel{blocks: 3, threads: 50, body: "red.global.add.u32 [%out], %i;"}, func(i int) int { return pick(i == 0, 149*75, 0) }},
		{"spin lock", kernel{threads: 64, body: `L: atom.cas.b32 %r0, [%out+4], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra L;
			ld.volatile.u32 %r0, [%out]; add.u32 %r0, %r0, 1; st.u32 [%out], %r0; membar.gl; atom.exch.b32 %r0, [%out+4], 0;`},
			func(i int) int { return pick(i == 0, 64, 0) }},
		{"grid barrier", kernel{blocks: 5, threads: 3, cooperative: true, body: waitForAll}, func(i int) int { return 15 }},
		{"waiting for a later block", kernel{blocks: 5, threads: 3, body: waitForAll}, func(i int) int { return 15 }},
		{"cluster barrier", kernel{blocks: 4, cluster: 2, threads: 2, body: `mov.u32 %r0, %clusterid.x; mad.wide.u32 %d0, %r0, 16, %out;
			red.add.u32 [%d0], 1; barrier.cluster.arrive; barrier.cluster.wait; ld.u32 %r0, [%d0];
			barrier.cluster.arrive; barrier.cluster.wait; add.u32 %r0, %r0, %cluster_ctarank;` + keep},
			func(i int) int { return 4 + i/2%2 }},
		{"a peer's barrier", kernel{decls: sharedWords, blocks: 2, cluster: 2, threads: 1, body: "mbarrier.init.shared.b64 [s], 1;" + meet + `mov.u32 %r2, s;
			mapa.shared::cluster.u32 %r2, %r2, 1; setp.eq.u32 %p0, %cluster_ctarank, 0; @%p0 mbarrier.arrive.shared::cluster.b64 _, [%r2];` + meet +
			"mbarrier.test_wait.parity.shared.b64 %p0, [s], 0; selp.u32 %r0, 1, 0, %p0;" + keep},
			func(i int) int { return pick(i == 1, 1, 0) }},
		{"a peer's shared memory", kernel{decls: sharedWords, blocks: 3, cluster: 3, threads: 1, body: "st.shared.u32 [s], %cluster_ctarank;" + meet + readPeer + meet + keep},
			func(i int) int { return pick(i < 3, (i+1)%3, 0) }},
		{"ldmatrix", kernel{decls: sharedWords, threads: 32, body: loadMatrices("")},
			func(i int) int { return (64 + 2*i) | (65+2*i)<<16 }},
		{"transposed ldmatrix", kernel{decls: sharedWords, threads: 32, body: loadMatrices(".trans")},
			func(i int) int { first := 64 + i%4*16 + i/4; return first | (first+8)<<16 }},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(4) {
				got, err := c.run(t, seed)
				if err != nil {
					t.Fatal(err)
				}
				for i, g := range got {
					if want := uint32(c.want(i)); g != want {
						t.Fatalf("seed %d: word %d is %#x, want %#x", seed, i, g, want)
					}
				}
			}
		})
	}
}

const waitForAll = `red.add.u32 [%out], 1; L: nanosleep.u32 20; ld.acquire.gpu.u32 %r0, [%out]; setp.lt.u32 %p0, %r0, 15; @%p0 bra L;` + keep

// loadMatrices keeps the second of two matrices whose elements count from 0.
func loadMatrices(modifier string) string {
	return `mov.u32 %r1, s; mad.lo.u32 %r2, %t, 8, %r1; mad.lo.u32 %r3, %t, 0x40004, 0x10000; add.u32 %r4, %r3, 0x20002;
		st.shared.v2.u32 [%r2], {%r3, %r4}; bar.warp.sync -1; mad.lo.u32 %r2, %t, 16, %r1;
		ldmatrix.sync.aligned.m8n8.x2` + modifier + `.shared.b16 {%r5, %r0}, [%r2];` + keep
}

func pick(cond bool, a, b int) int {
	if cond {
		return a
	}
	return b
}

func TestAMissingBarrierShows(t *testing.T) {
	k := kernel{decls: sharedWords, threads: 64, body: fmt.Sprintf(exchange, "bar.warp.sync -1;") + "st.global.f32 [%mine], %r0;"}
	for seed := range uint64(4) {
		if _, err := k.run(t, seed); err == nil {
			t.Errorf("seed %d: no trap", seed)
		}
	}
}

func TestMatrixProduct(t *testing.T) {
	for _, depth := range []int{8, 16} {
		for _, typ := range []string{"f16", "bf16"} {
			// A[row][k] is 2*row+k and B[k][column] is 3*column+k. This sets a register to two neighbors in k.
			pair := func(register, scale, add int) string {
				return fmt.Sprintf(`mad.lo.u32 %%r12, %%r14, %d, %%r15; add.u32 %%r12, %%r12, %d; add.u32 %%r13, %%r12, 1;
					cvt.rn.f32.u32 %%r12, %%r12; cvt.rn.f32.u32 %%r13, %%r13; cvt.rn.%sx2.f32 %%r%d, %%r13, %%r12;`, scale, add, typ, register)
			}
			operands := map[int]string{8: "{%r4, %r5}, {%r8}", 16: "{%r4, %r5, %r6, %r7}, {%r8, %r9}"}[depth]
			for element := range 4 {
				got, err := kernel{threads: 32, body: "shr.u32 %r14, %t, 2; and.b32 %r15, %t, 3; shl.b32 %r15, %r15, 1;" +
					pair(4, 2, 0) + pair(5, 2, 16) + pair(6, 2, 8) + pair(7, 2, 24) + pair(8, 3, 0) + pair(9, 3, 8) +
					fmt.Sprintf(`mma.sync.aligned.m16n8k%d.row.col.f32.%s.%[2]s.f32 {%%r0, %%r1, %%r2, %%r3}, %s, {0.0, 1.0, 2.0, 3.0};
						st.global.f32 [%%mine], %%r%d;`, depth, typ, operands, element)}.run(t, 0)
				if err != nil {
					t.Fatal(err)
				}
				for lane, g := range got {
					row, column, want := lane/4+element/2*8, lane%4*2+element%2, element
					for k := range depth {
						want += (2*row + k) * (3*column + k)
					}
					if math.Float32frombits(g) != float32(want) {
						t.Fatalf("k%d, %s: D[%d][%d] is %v, want %d", depth, typ, row, column, math.Float32frombits(g), want)
					}
				}
			}
		}
	}
}

func TestAPeerMustBeRunning(t *testing.T) {
	for want, body := range map[string]string{
		"may not have started": readPeer,
		"has ended":            meet + "setp.ne.u32 %p0, %cluster_ctarank, 0; @%p0 exit;" + meet + readPeer,
	} {
		_, err := kernel{decls: sharedWords, blocks: 3, cluster: 3, threads: 1, body: body}.run(t, 0)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a trap that says %q", err, want)
		}
	}
}

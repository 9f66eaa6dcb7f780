package ptxsim_test

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/weft-gpu/weft/internal/ptxsim"
)

// A kernel is the body of an entry. It finds the address of a buffer of words in
// %out, its index in the block in %t and in the grid in %i, and the address of
// word %i in %mine.
type kernel struct {
	decls, body     string
	blocks, threads int
	cluster         int
	cooperative     bool
}

const (
	outAddress  = 1 << 40
	sharedBytes = 64
)

func (k kernel) text() string {
	return fmt.Sprintf(`.version 8.0
.target sm_90
.address_size 64
.file 1 "example.com/k.go"
%s
.visible .entry k(.param .u32 unused, .param .u64 out) .maxntid 256, 1, 1 .minnctapersm 1 {
	.reg .pred %%p<4>;
	.reg .b16 %%h<8>;
	.reg .b32 %%r<16>, %%t, %%i;
	.reg .b64 %%d<8>, %%out, %%mine;
	ld.param.u64 %%out, [out];
	mov.u32 %%t, %%tid.x;
	mad.lo.u32 %%i, %%ctaid.x, %%ntid.x, %%t;
	mad.wide.u32 %%mine, %%i, 4, %%out;
	.loc 1 7 0
	%s
	ret;
}`, k.decls, k.body)
}

// run returns the buffer, which starts as zeros and has a word for each thread, and at least 4.
func (k kernel) run(tb testing.TB, seed uint64) ([]uint32, error) {
	tb.Helper()
	m, err := ptxsim.Parse(k.text())
	if err != nil {
		tb.Fatal(err)
	}
	words := make([]uint32, max(4, max(k.blocks, 1)*k.threads))
	data := make([]byte, 4*len(words))
	_, err = m.Run(tb.Context(), &ptxsim.Launch{
		Entry: "k", Grid: [3]int{k.blocks}, Block: [3]int{k.threads}, Cluster: [3]int{k.cluster}, Cooperative: k.cooperative,
		SharedBytes: sharedBytes, Seed: seed, MaxSteps: 2e6,
		Args:   binary.LittleEndian.AppendUint64(make([]byte, 8), outAddress),
		Memory: ptxsim.Buffers{{Name: "out", Address: outAddress, Data: data}},
	})
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(data[4*i:])
	}
	return words, err
}

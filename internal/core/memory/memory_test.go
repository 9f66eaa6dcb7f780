package memory_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/coretest"
)

// runSteps does what a replay would with a recorded transfer.
func runSteps(s *order.Stream, t memory.Transfer) error {
	op, err := t.Op(s.Context())
	if err != nil {
		return err
	}
	defer op.Release()
	_, err = s.SubmitAs(order.Held, op.Accesses, func(uint64) (err error) {
		for _, step := range op.Work.AppendSteps(nil) {
			err = errors.Join(err, step.Queue(s.Backend()))
		}
		return err
	})
	return err
}

func TestATransferDoesTheSameRunOrRecorded(t *testing.T) {
	const size = 600 << 10 // beyond the seed of a fill
	s, random := coretest.Open(t, memory.Config{}).Stream(), rand.NewChaCha8([32]byte{})
	rng, v, want, got := rand.New(random), coretest.Alloc(t, s, size), make([]byte, size), make([]byte, size)
	for i := range 200 {
		_, _ = random.Read(want)
		OK(t, memory.Upload(s, v, want))
		elem := 1 + rng.IntN(12)
		n := rng.IntN(1+size>>rng.IntN(20)) / elem * elem
		to, from := rng.IntN(size-n+1), rng.IntN(size-n+1)
		dst, src, recorded := v.Part(to, n, n), v.Part(from, n, n), i%2 == 0
		if i%4 < 2 {
			if copy(want[to:], want[from:][:n]); recorded {
				OK(t, runSteps(s, memory.CopyOf(dst, src)))
			} else {
				OK(t, memory.Copy(s, dst, src))
			}
		} else {
			value := bytes.Repeat(want[:1+rng.IntN(elem)], elem)[:elem]
			fill, kept := memory.FillOf(dst, value), make([]byte, elem)
			if fill.Value(kept); !bytes.Equal(kept, value) {
				t.Fatalf("a fill with %v has the value %v", value, kept)
			}
			if copy(want[to:], bytes.Repeat(value, n/elem)); recorded {
				OK(t, runSteps(s, fill))
			} else {
				OK(t, memory.Fill(s, dst, value))
			}
		}
		if OK(t, memory.Download(s, got, v)); !bytes.Equal(got, want) {
			t.Fatalf("transfer %d, of %d bytes to %d in elements of %d, is wrong", i, n, to, elem)
		}
	}
}

func TestClosedMemoryGoesOnlyToTheStreamThatStillUsesIt(t *testing.T) {
	c := coretest.Open(t, memory.Config{})
	s, other := c.Stream(), Try(c.NewStream(backend.StreamConfig{})).Must(t)
	v := coretest.Alloc(t, s, 64)
	coretest.Block(t, s)
	OK(t, errors.Join(memory.Fill(s, v, []byte{1}), v.Close()))
	if coretest.Alloc(t, other, 64).Addr() == v.Addr() {
		t.Error("another stream got memory that is still in use")
	}
	if coretest.Alloc(t, s, 63).Addr() == v.Addr() || coretest.Alloc(t, s, 64).Addr() != v.Addr() {
		t.Error("its own stream didn't get it for exactly its size")
	}
}

func TestTheRuntimesOwnMemoryCountsTowardsTheLimit(t *testing.T) {
	store := memory.Of(coretest.Open(t, memory.Config{Limit: 1000}))
	blocks := store.ForRuntime()
	for name, alloc := range map[string]func(int) (backend.Block, error){"plain": blocks.Alloc, "pooled": blocks.AllocPooled} {
		b := Try(alloc(600)).Must(t)
		if _, err := alloc(600); !errors.Is(err, backend.ErrOutOfMemory) {
			t.Errorf("%s: beyond the limit, got the error %v", name, err)
		}
		OK(t, errors.Join(b.Free(), store.Settle()))
		if free, _, err := store.Info(); free != 1000 || err != nil {
			t.Errorf("%s: %d bytes are free at the end, with the error %v", name, free, err)
		}
	}
}

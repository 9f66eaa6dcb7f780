package langtest

import "github.com/weft-gpu/weft/gpu"

// counters has short loops of one exit whose counters, steps or distances overflow.
// Those are what ptxas unrolls wrongly.
//
//weft:kernel
func counters(_ gpu.Thread, one int, log []entry) {
	c := &checker{one: one, log: log}
	longSteps(c)
	longWays(c)
	wrappingCounters(c)
}

// trail counts a loop's iterations, in a way that has no closed form.
type trail struct{ n, hash uint32 }

func (t *trail) visit(i uint32) { t.n, t.hash = t.n+1, t.hash*31^i }

func (t *trail) end(c *checker, want uint32) {
	eq(c, t.n, want)
	record(c, t.hash)
	*t = trail{}
}

func longSteps(c *checker) {
	var t trail
	for i, n := 0, int(hide(c, uint16(24))); i < n; i += 1<<30 - 1 {
		t.visit(uint32(i))
	}
	t.end(c, 1)
	for i, n := hide(c, int32(9)), hide(c, int32(0)); i > n; i -= 1e9 {
		t.visit(uint32(i))
	}
	t.end(c, 1)
	for i, n := hide(c, uint32(1)), hide(c, uint32(3e9)); i < n; i += 2e9 {
		t.visit(i)
	}
	t.end(c, 2)
	for i, n := hide(c, 0), hide(c, 5); i < n; i += 1 << 62 {
		t.visit(uint32(i >> 40))
	}
	t.end(c, 1)
	for i, n := hide(c, int32(0)), hide(c, int32(1<<30)); i != n; i += 1 << 30 {
		t.visit(uint32(i))
	}
	t.end(c, 1)
	for i, n := hide(c, int32(0)), hide(c, int32(5)); i*1000 < n; i += 1e6 {
		t.visit(uint32(i))
	}
	t.end(c, 1)
}

// longWays has bounds that are further from their counters than the type can say.
func longWays(c *checker) {
	var t trail
	lo, hi := hide(c, int32(-2e9)), hide(c, int32(2e9))
	for i := lo; i < hi; i += 1e6 {
		t.visit(uint32(i))
	}
	t.end(c, 4000)
	for i := hi; i >= lo; i -= 1e6 {
		t.visit(uint32(i))
	}
	t.end(c, 4001)
	for i := int(lo); i < int(hi); i += 1e6 {
		t.visit(uint32(i))
	}
	t.end(c, 4000)
	for i, n := hide(c, int64(-9e18)), hide(c, int64(9e18)); i < n; i += 1e16 {
		t.visit(uint32(i))
	}
	t.end(c, 1800)
	for i, n := hide(c, uint32(9)), hide(c, uint32(4e9)); i < n; i -= 2 {
		t.visit(i)
	}
	t.end(c, 5)
	for i, n := hide(c, uint64(9)), hide(c, uint64(1e19)); i < n; i -= 2 {
		t.visit(uint32(i))
	}
	t.end(c, 5)
}

// wrappingCounters has counters that step over their bounds, and come round again.
func wrappingCounters(c *checker) {
	var t trail
	for i, n := hide(c, uint32(1<<32-3e6)), hide(c, uint32(1<<32-5e5)); i < n; i += 1e6 {
		t.visit(i)
	}
	t.end(c, 68722)
	for i, n := hide(c, int32(1<<31-3e6)), hide(c, int32(1<<31-5e5)); i < n; i += 1e6 {
		t.visit(uint32(i))
	}
	t.end(c, 68722)
	for i, n := hide(c, int32(0)), hide(c, int32(1<<24)); i != n; i += 3 << 20 {
		t.visit(uint32(i))
	}
	t.end(c, 2736)
}

package langtest

import "github.com/weft-gpu/weft/gpu"

// ordering has statements whose calls change their other operands. Go leaves the
// results open, and these are its compiler's.
//
//weft:kernel
func ordering(_ gpu.Thread, one int, log []entry) {
	c := &checker{one: one, log: log}
	lateOperands(c)
	earlyOperands(c)
	orderedAssignments(c)
	orderedCalls(c)
	computedCallees(c)
	genericOperands(c, twin{c.one, 0}, twin{5, 0})
	genericOperands[summer](c, twin{c.one, 0}, twin{5, 0})
	largeOperands(c)
	orderedHeaders(c)
	unevaluatedArrays(c)
}

// incr adds 1 to *p, and returns 0.
func incr[T integer](p *T) int {
	*p++
	return 0
}

// put sets *p, and returns 0.
func put[T any](p *T, v T) int {
	*p = v
	return 0
}

func firstOf[T any](v T, _ ...int) T { return v }

type twin struct{ a, b int }

func (t twin) plus(n int) int { return t.a + n }

func lateOperands(c *checker) {
	x, a, t := c.one, [2]int{5, 6}, &twin{1, 2}
	eq(c, x+incr(&x), 2)
	eq(c, -x*10+incr(&x), -30)
	eq(c, a[x&1]+incr(&x), 5)
	eq(c, t.b+put(&t, &twin{3, 4}), 4)
	eq(c, firstOf(a, incr(&a[1]))[1], 7)
	eq(c, twin{x, incr(&x)}.a, 5)
	eq(c, (&twin{x, incr(&x)}).a, 6)
	eq(c, []int{x, incr(&x), x}[0], 7)
	eq(c, [][2]int{{x}, {incr(&x)}}[0][0], 8)
	eq(c, x+firstOf(x, incr(&x))+incr(&x), 19)
	const named = 7
	eq(c, []any{x, named, nil, true, incr(&x)}[0].(int), 11)
	eq(c, []*twin{{x, named}, nil, {b: incr(&x)}}[0].a, 12)
	var early, _ = twin{x, named}, incr(&x)
	eq(c, early.a, 13)
	filled := twin{x, named}
	eq(c, put(&filled.b, 0)+filled.b, 0)

	// A call that mends an operand comes before its check.
	var missing *twin
	i, zero := 9*c.one, c.one-1
	eq(c, missing.a+put(&missing, t), 3)
	eq(c, a[i]+put(&i, 0), 5)
	eq(c, 8/zero+incr(&zero), 8)

	text, bytes := "a", []byte{'b'}
	c.text(text+firstOf("", put(&text, "c")), "c")
	c.text(firstOf(string(bytes), incr(&bytes[0])), "c")
	s := []int{1, 2}
	eq(c, x+copy(s, []int{9})+s[0], 23)
	eq(c, s[0]+len(append(s[:0], 4)), 5)
}

func earlyOperands(c *checker) {
	x, s := c.one, []int{1, 2, 3}
	eq(c, min(x, 9)+max(x, 0)+incr(&x), 2)
	eq(c, len(s)+cap(s)+put(&s, s[:2:2]), 6)
	eq(c, len(firstOf(s[1:], put(&s, []int{4, 5, 6, 7, 8}))), 1)
	eq(c, len(firstOf(make([]int, x), incr(&x))), 2)
	eq(c, *firstOf(new(x), incr(&x)), 3)
	y := c.one
	eq(c, *new(y)+incr(&y), 1) //nolint:gocritic // the form is what is tested
	copied, _ := new(y), incr(&y)
	eq(c, *copied, 2)
	z := complex(float64(x), 0)
	feq(c, real(z)+float64(put(&z, 0)), 4)
	text := "ab"
	eq(c, len(firstOf([]byte(text), put(&text, "abc"))), 2)

	// A slice's bound is early unless it is just a variable.
	x = 0
	eq(c, s[x : 4+incr(&x)][0], 5)
	eq(c, s[x+1 : 4+incr(&x)][0], 6)

	c.is(firstOf(x == 2 && c.one == 1, incr(&x)))
	c.is(firstOf(x != 3, incr(&x)))
	eq(c, firstOf(x, asInt(c.one == 0 || incr(&x) == 0)), 5)
	eq(c, firstOf(x, asInt(true && incr(&x) == 0 && x > 0), incr(&x)), 7)

	var boxed any = 1
	eq(c, boxed.(int)+put[any](&boxed, 2), 1)
	eq(c, assertLate[int](&boxed), 3)
	small := uint8(c.one)
	eq(c, firstOf[any](small, incr(&small)).(uint8), 2)
	eq(c, firstOf[any](small+1, incr(&small)).(uint8), 3)
	eq(c, firstOf[any](x+1, incr(&x)).(int), 9)
	eq(c, firstOf[any](twin{x, x}, incr(&x)).(twin).a, 8)
	c.is(firstOf(twin{x, 0} == twin{9, 0}, incr(&x)))
	c.is(twin{x, 0} == firstOf(twin{11, 0}, incr(&x)))
}

func asInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func assertLate[T integer](p *any) T { return (*p).(T) + T(put[any](p, T(3))) }

type forest struct{ nodes []twin }

func (f *forest) grow(depth int) int {
	i := len(f.nodes)
	f.nodes = append(f.nodes[:i:i], twin{})
	if depth > 0 {
		f.nodes[i].a = f.grow(depth - 1)
		f.nodes[i].b = f.grow(depth - 1)
	}
	return i
}

func parsed(n int) (int, int) {
	var v int
	return v, put(&v, n)
}

func orderedAssignments(c *checker) {
	var f forest
	f.grow(3 * c.one)
	eq(c, f.nodes[0].b, 8)
	v, _ := parsed(3 * c.one)
	eq(c, v, 3)

	i, s := 0, []int{1, 2, 3, 4}
	s[i] = 7 + incr(&i)
	s[i] += 5 + incr(&i)
	s[i], s[0] = parsed(9 + incr(&i))
	eq(c, digits(s), 789)
	p := &s[0]
	*p = 1 + put(&p, &s[1])
	eq(c, digits(s), 189)
	s = append(s, 2+put(&s, []int{5}))
	eq(c, digits(s), 52)

	x := c.one
	a, _ := x, incr(&x)
	var b, _ = x, incr(&x)
	var pair, _ = [2]int{x}, incr(&x)
	eq(c, 100*a+10*b+pair[c.one-1], 234)
	before := x
	after := true && incr(&x) == 0 && before == 4
	c.is(after)
}

func orderedCalls(c *checker) {
	t := twin{c.one, 0}
	p := &t
	eq(c, t.plus(incr(&t.a)), 2)
	eq(c, p.plus(incr(&t.a)), 3)
	eq(c, firstOf(t.plus, incr(&t.a))(0), 4)
	var adder summer = t
	eq(c, adder.plus(put[summer](&adder, &twin{7, 0})), 7)
	f := t.plus
	eq(c, f(put(&f, twin{8, 0}.plus)), 8)

	x := c.one
	func() {
		defer func(v, _ int) { eq(c, v, 2) }(x, incr(&x))
		x = 5
	}()
	next := func() int { x++; return x }
	eq(c, x*100+next()*10+next(), 767)

	// go/ssa takes the index of a value first.
	eq(c, [2]int{next(), next()}[next()&1], 8)
	eq(c, firstOf("abcd", put(&x, 0))[next()], 'b')
	eq(c, firstOf("abcd", asInt(x > 0 && next() > 0))[[2]int{next(), 0}[next()&1]], 'd')
}

type summer interface{ plus(int) int }

// computedCallees are found before their arguments only if that takes a call.
func computedCallees(c *checker) {
	old, next := twin{c.one, 0}, twin{2, 0}
	fs := []func(int) int{old.plus}
	eq(c, fs[len(fs)-1](put(&fs[0], next.plus)), 1)
	eq(c, fs[c.one-1](put(&fs[0], old.plus)), 1)
	eq(c, fs[*new(int)](put(&fs[0], next.plus)), 2) //nolint:gocritic // new is not a call here
	eq(c, fs[:1][0](put(&fs[0], old.plus)), 1)

	sums := []struct{ summer }{{old}}
	eq(c, sums[firstOf(0)].summer.plus(put[summer](&sums[0].summer, next)), 1) //nolint:staticcheck // the next line has the short form
	eq(c, sums[firstOf(0)].plus(put[summer](&sums[0].summer, old)), 2)
	eq(c, firstOf(&sums[0]).plus(put[summer](&sums[0].summer, next)), 1)
	twins := []twin{old}
	eq(c, twins[firstOf(0)].plus(put(&twins[0], next)), 2)

	got := 0
	func() {
		notes := []func(int){func(int) { got = 1 }}
		defer notes[len(notes)-1](put(&notes[0], func(int) { got = 2 }))
	}()
	eq(c, got, 1)
}

type cell[T any] struct{ v T }

func (c cell[T]) get() T { return c.v }

// genericOperands has those that gc treats otherwise when their types have parameters.
func genericOperands[T summer](c *checker, one, five T) {
	v := one
	eq(c, firstOf(v.plus, put(&v, five))(0), 1)
	list := []T{one}
	eq(c, list[len(list)-1].plus(put(&list[0], five)), 5)
	open, closed := cell[T]{one}, cell[int]{1}
	eq(c, firstOf(open.get, put(&open.v, five))().plus(0), 1)
	eq(c, firstOf(closed.get, put(&closed.v, 5))(), 5)
}

// largeOperands are too large for registers.
func largeOperands(c *checker) {
	type row = [100]int
	a, s := row{c.one}, make([]int, 100)
	eq(c, firstOf(a, incr(&a[0]))[0], 2)
	eq(c, firstOf(firstOf(a), incr(&a[0]))[0], 2)
	c.is(firstOf(a == row{4}, incr(&a[0])))
	c.is(firstOf(row{} == row(s), incr(&s[0])))
	eq(c, firstOf[any](a, incr(&a[0])).(row)[0], 5)
	eq(c, firstOf[any](row(s), incr(&s[0])).(row)[0], 1)
	eq(c, firstOf(row(s), incr(&s[0]))[0], 3)
}

func orderedHeaders(c *checker) {
	x := c.one
	if x != incr(&x)+2 {
		c.is(false)
	}
	switch x + incr(&x) {
	case 3 + incr(&x):
		eq(c, x, 4)
	default:
		c.is(false)
	}
	switch x {
	case 4 + incr(&x):
		eq(c, x, 5)
	default:
		c.is(false)
	}
	n := 0
	for range x + incr(&x) {
		n++
	}
	for x+incr(&x) < 9 {
		n++
	}
	eq(c, n, 8)
}

// unevaluatedArrays ranges over arrays of which only the length is needed.
func unevaluatedArrays(c *checker) {
	var p *[3]int
	var holder *struct{ rows [2][3]int }
	var s [][3]int
	var boxed any
	n := 0
	for i := range *p {
		n += i
	}
	for range holder.rows[7*c.one] {
		n++
	}
	for i := range s[1:][4/(c.one-1)] {
		n += i
	}
	for range boxed.([3]int) {
		n++
	}
	for range [3][3]int(s) {
		n++
	}
	for range [3]bool{p[0] > 0 && s[0][0] > 0} {
		n++
	}
	eq(c, n+lengthOf(p), 21)
	eq(c, len(*p)+cap(s[9])+len(holder.rows[c.one]), 9)

	// With a call in it, the expression is evaluated.
	for range *firstOf(&[2]int{}, incr(&n)) {
		n += 10
	}
	eq(c, n, 39)
}

func lengthOf[T any](p *[3]T) (n int) {
	for range *p {
		n++
	}
	return n
}

// Package closuretest has closures whose layout is compared with what package globals predicts.
package closuretest

// Closure returns the variables that it captures, in the order of their declarations.
type Closure func() [3]int

// Known has the closures that a prediction is expected for.
var Known = []Closure{
	unchanged(1, 2, 3), reversed(1, 2, 3), assignedFirst(1, 2, 3), setEarlier(1, 2, 3), setLater(1, 2, 3), setWithin(1, 2, 3),
	addressed(1, 2, 3), nested(1, 2, 3)(), declared(), ranged()[1], withSetter, inFields(1, 2, 3).get, large(1), narrow(1, 2, 3),
	inCondition(1, 2, 3), withMethod(1, 2, 3),
}

// Unknown has those that must get none.
var Unknown = []Closure{setInDeadCode(1), setByCall(1), result(), generic(1), counted(), inDeadStep(1, 2)}

var withSetter, setter = pair(1, 2, 3)

func unchanged(a, b, c int) Closure {
	return func() [3]int { return [3]int{a, b, c} }
}

func reversed(a, b, c int) Closure {
	return func() [3]int { return [3]int{2: c, 1: b, 0: a} }
}

func assignedFirst(a, b, c int) Closure {
	return func() [3]int {
		c = b - a + 2
		return [3]int{a, b, c}
	}
}

func setEarlier(a, b, c int) Closure {
	if a++; b > 0 {
		c *= 5
	}
	return func() [3]int { return [3]int{a, b, c} }
}

func setLater(a, b, c int) Closure {
	f := func() [3]int { return [3]int{a, b, c} }
	b += 7
	return f
}

func setWithin(a, b, c int) Closure {
	return func() [3]int {
		b |= 2
		return [3]int{a, b, c}
	}
}

func addressed(a, b, c int) Closure {
	p := &c
	*p = 9
	return func() [3]int { return [3]int{a, b, c} }
}

func nested(a, b, c int) func() Closure {
	return func() Closure {
		return func() [3]int { return [3]int{a, b, c} }
	}
}

func declared() Closure {
	a, b := 4, 5
	var c int
	return func() [3]int { return [3]int{a, b, c} }
}

func ranged() (list []Closure) {
	for a, b := range []int{7, 8} {
		c := a + b
		list = append(list, func() [3]int { return [3]int{a, b, c} })
	}
	return list
}

func pair(a, b, c int) (Closure, func(int)) {
	return func() [3]int { return [3]int{a, b, c} }, func(v int) { b = v }
}

type accessors struct {
	get Closure
	set func(int)
}

func inFields(a, b, c int) accessors {
	return accessors{
		get: func() [3]int { return [3]int{a, b, c} },
		set: func(v int) { c = v },
	}
}

func large(n int) Closure {
	a, b, c := [17]int{n}, [16]int{n + 1}, n+2
	return func() [3]int { return [3]int{a[0], b[0], c} }
}

func narrow(a int8, b int32, c int16) Closure {
	return func() [3]int { return [3]int{int(a), int(b), int(c)} }
}

func inCondition(a, b, c int) Closure {
	return func() [3]int {
		for i := 0; i > c; i += b {
			_ = a
		}
		return [3]int{a, b, c}
	}
}

func inDeadStep(a, b int) Closure {
	return func() [3]int {
		for i := 0; i > 0; i += b {
			return [3]int{a} // so that the step is never reached
		}
		return [3]int{a, b}
	}
}

type number int

func (n *number) double() { *n *= 2 }

func withMethod(a number, b, c int) Closure {
	a.double()
	return func() [3]int { return [3]int{int(a), b, c} }
}

const never = false

func setInDeadCode(a int) Closure {
	f := func() [3]int { return [3]int{a} }
	if never {
		a++
	}
	return f
}

func setByCall(a int) Closure {
	func() { a++ }()
	return func() [3]int { return [3]int{a} }
}

func result() (f Closure) {
	return func() [3]int {
		if f == nil {
			return [3]int{}
		}
		return [3]int{1}
	}
}

func generic[T ~int](a T) Closure {
	return func() [3]int { return [3]int{int(a)} }
}

func counted() Closure {
	var f Closure
	for a := 0; a < 2; a += 2 {
		f = func() [3]int { return [3]int{a} }
	}
	return f
}

// Set changes what one of Known returns.
func Set(v int) { setter(v) }

package cudaimpl

import (
	"reflect"
	"sync"

	"github.com/weft-gpu/weft/internal/stale"
)

type loopKey struct {
	name      string
	signature reflect.Type
}

type loopCopy struct {
	origin Origin
	loop   any
}

var loops sync.Map // loopKey → loopCopy

// RegisterLoop supplies what [Loop] returns for a name and a type of function. The
// result means nothing; it lets a variable's initialiser make the call.
func RegisterLoop(name string, origin Origin, loop any) bool { // An instance for each type would add to every binary.
	loops.Store(loopKey{name, reflect.TypeOf(loop)}, loopCopy{origin, loop})
	return true
}

// Loop is for package algo. Given an instance of a generic function, it returns the
// copy that weft gen wrote for those types, or the instance if there is none or it is
// stale. Only in the copy can Go inline the methods of a type argument.
//
// The name is a constant. The function's body may mention only its parameters,
// their exported methods and Go's built-ins.
func Loop[F any](name string, instance F) F {
	found, _ := loops.Load(loopKey{name, reflect.TypeFor[F]()})
	if c, ok := found.(loopCopy); ok && stale.Check(c.origin) == nil {
		return c.loop.(F)
	}
	return instance
}

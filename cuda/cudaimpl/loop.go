package cudaimpl

import (
	"reflect"
	"sync"
)

type loopKey struct {
	name      string
	signature reflect.Type
}

var loops sync.Map // loopKey → func

// RegisterLoop supplies what [Loop] returns for a name and a type of function. The
// result means nothing; it lets a variable's initialiser make the call.
func RegisterLoop[F any](name string, loop F) bool {
	loops.Store(loopKey{name, reflect.TypeFor[F]()}, loop)
	return true
}

// Loop is for package algo. Given an instance of a generic function, it returns the
// copy that weft gen wrote for those types, or else the instance. Only in the copy
// can Go inline the methods of a type argument.
//
// The name is a constant, and stands for one meaning in every release. The function's
// body may mention only its parameters, their exported methods and Go's built-ins.
func Loop[F any](name string, instance F) F {
	if loop, ok := loops.Load(loopKey{name, reflect.TypeFor[F]()}); ok {
		return loop.(F)
	}
	return instance
}

package ir

import (
	"math/bits"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// What the printer and the parser agree on. doc.go shows the syntax.

const (
	entryName    = "entry"
	noWrapSuffix = ".nowrap"
)

// declared identifies something that the text refers to by name. Each type has names of its own.
type declared struct {
	typ  reflect.Type
	name string
}

var (
	funcType    = reflect.TypeFor[*Func]()
	symbolType  = reflect.TypeFor[*Symbol]()
	tableType   = reflect.TypeFor[*Table]()
	externType  = reflect.TypeFor[*Extern]()
	messageType = reflect.TypeFor[*Message]()

	declaredTypes = []reflect.Type{funcType, symbolType, tableType, externType, messageType}
)

// keyword returns the word that starts the declaration of one of declaredTypes.
func keyword(t reflect.Type) string { return strings.ToLower(t.Elem().Name()) }

var plainName = regexp.MustCompile(`^[\pL_][\pL\d_.]*$`)

// quoteName makes one token of a name.
func quoteName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// unquoteName returns the name in a token, without a symbol's @ or the number
// that tells namesakes apart, and reports whether it was in quotes.
func unquoteName(token string) (name string, quoted bool) {
	token = strings.TrimPrefix(token, "@")
	if text, err := strconv.QuotedPrefix(token); err == nil {
		name, _ = strconv.Unquote(text)
		return name, true
	}
	name, _, _ = strings.Cut(token, "#")
	return name, false
}

// impliedMessage returns what a message is that has no declaration.
func impliedMessage(token string) Message {
	name, quoted := unquoteName(token)
	if quoted {
		return Message{Format: name}
	}
	return Message{Check: name}
}

// impliedType returns the type of a number that stands bare as v's argument i.
func impliedType(v *Value, i int) Type {
	if v.Op.IsComparison() && len(v.Args) == 2 {
		if other := v.Args[1-i]; other != nil && !other.IsConst() {
			return other.Type
		}
		return I64
	}
	if set := ops[v.Op].signature.allowed(i, v.Type, I64); bits.OnesCount32(uint32(set)) == 1 {
		return Type(bits.TrailingZeros32(uint32(set)))
	}
	return I64
}

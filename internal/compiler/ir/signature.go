package ir

// typeSet has a bit for each Type, or is one of same and likeFirst.
type typeSet uint32

const (
	nothing  typeSet = 1 << Void
	boolean  typeSet = 1 << Bool
	word     typeSet = 1 << I64
	pointer  typeSet = 1 << Ptr
	integers typeSet = 1<<I8 | 1<<I16 | 1<<I32 | 1<<I64 | 1<<U8 | 1<<U16 | 1<<U32 | 1<<U64
	floats   typeSet = 1<<F32 | 1<<F64
	numbers          = integers | floats
	anything         = (1<<len(typeInfo) - 1) &^ nothing

	same      typeSet = 1 << 30 // the type of the result
	likeFirst typeSet = 1 << 31 // the type of the first argument
)

func (s typeSet) has(t Type) bool { return s&(1<<t) != 0 }

// signature is the types that an op's result and arguments can have.
type signature struct {
	result typeSet
	args   []typeSet
	// rest, if not zero, allows any number of further arguments.
	rest typeSet
}

func gives(result typeSet, args ...typeSet) signature { return signature{result: result, args: args} }
func takes(args ...typeSet) signature                 { return gives(nothing, args...) }

func (s signature) more(rest typeSet) signature { return signature{s.result, s.args, rest} }

// allowed returns the types that argument number i can have.
func (s signature) allowed(i int, result, first Type) typeSet {
	set := s.rest
	if i < len(s.args) {
		set = s.args[i]
	}
	switch set {
	case same:
		return 1 << result
	case likeFirst:
		return 1 << first
	default:
		return set
	}
}

func (s signature) accepts(result Type, args []Type) bool {
	for i, t := range args {
		if !s.allowed(i, result, args[0]).has(t) {
			return false
		}
	}
	return s.result.has(result) && len(args) >= len(s.args)
}

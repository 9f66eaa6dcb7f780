package directive

import (
	"errors"
	"fmt"
	"go/token"
	"strconv"
	"strings"
)

// Options are the words after //weft:kernel.
type Options struct {
	// Block is zero if it is not given. Otherwise an omitted Y or Z is 1.
	Block [3]int
	// Resident is how many blocks must fit in a multiprocessor's registers, or zero.
	Resident                    int
	Strict, FastMath, Unchecked bool
	Dependent, GPUOnly, General bool
	// Listed are the values to specialize the kernel for.
	Listed []Listed
}

// Constants returns the value of one of a package's constants, by name.
type Constants func(name string) (int64, error)

// integer reads a number or a constant's name.
func (constant Constants) integer(word string) (int64, error) {
	if token.IsIdentifier(word) {
		return constant(word)
	}
	n, err := strconv.ParseInt(word, 0, 64)
	if err != nil || len(word) > 1 && word[0] == '0' && '0' <= word[1] && word[1] <= '9' { // Few would mean octal.
		return 0, fmt.Errorf("%q is neither an int64 nor the name of one of the package's constants", word)
	}
	return n, nil
}

// The limits on a block, which are the same for every supported GPU.
const (
	maxBlockThreads = 1024
	maxBlockDepth   = 64
)

// No GPU runs more on a multiprocessor.
const maxResidentBlocks, maxResidentThreads = 32, 2048

func (o *Options) parse(words []string, constant Constants) []error {
	var errs []error
	flags := map[string]*bool{"strict": &o.Strict, "fastmath": &o.FastMath, "unchecked": &o.Unchecked, "dependent": &o.Dependent, "gpuonly": &o.GPUOnly, "general": &o.General}
	seen := map[string]bool{}
	for _, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		switch flag := flags[name]; {
		case name == "specialize":
			if err := o.addListed(value, constant); err != nil {
				errs = append(errs, fmt.Errorf("%q: %w", word, err))
			}
		case flag == nil && name != "block" && name != "resident":
			errs = append(errs, fmt.Errorf("unknown option %q", word))
		case seen[name]:
			errs = append(errs, fmt.Errorf("option %s is given twice", name))
		case name == "block":
			var err error
			if o.Block, err = parseBlock(value, constant); err != nil {
				errs = append(errs, fmt.Errorf("%q: %w", word, err))
			}
		case name == "resident":
			if n, err := constant.integer(value); err != nil && token.IsIdentifier(value) {
				errs = append(errs, fmt.Errorf("%q: %w", word, err))
			} else if n <= 0 || n > maxResidentBlocks {
				errs = append(errs, fmt.Errorf("%q: want a number of blocks from 1 to %d", word, maxResidentBlocks))
			} else {
				o.Resident = int(n)
			}
		case hasValue:
			errs = append(errs, fmt.Errorf("option %s takes no value", name))
		default:
			*flag = true
		}
		seen[name] = true
	}
	if threads := o.Resident * o.Block[0] * o.Block[1] * o.Block[2]; threads > maxResidentThreads {
		errs = append(errs, fmt.Errorf("resident=%d asks for %d threads, and a multiprocessor runs at most %d", o.Resident, threads, maxResidentThreads))
	} else if o.Resident > 0 && !seen["block"] {
		errs = append(errs, errors.New("resident needs block as well"))
	}
	if o.General && len(o.Listed) > 0 {
		errs = append(errs, errors.New("general and specialize contradict each other"))
		o.Listed = nil
	}
	if o.Strict && o.FastMath {
		errs = append(errs, errors.New("strict and fastmath contradict each other"))
		o.FastMath = false
	}
	return errs
}

// parseBlock takes sizes with commas between them. If all are numbers, an x will do: a name may have one of its own.
func parseBlock(text string, constant Constants) ([3]int, error) {
	if strings.Trim(text, "0123456789x") == "" && !token.IsIdentifier(text) {
		text = strings.ReplaceAll(text, "x", ",")
	}
	block := [3]int{1, 1, 1}
	for i, part := range strings.Split(text, ",") {
		n, err := strconv.ParseInt(part, 10, 64)
		if token.IsIdentifier(part) {
			if n, err = constant(part); err != nil {
				return [3]int{}, err
			}
			if n <= 0 || n > maxBlockThreads {
				return [3]int{}, fmt.Errorf("%s is %d, and a block has from 1 to %d threads", part, n, maxBlockThreads)
			}
		}
		if n > maxBlockThreads {
			return [3]int{}, fmt.Errorf("a block has at most %d threads", maxBlockThreads)
		}
		if err != nil || n <= 0 || i >= len(block) {
			return [3]int{}, errors.New("want one to three positive sizes, as in block=256, block=32x8 or block=tileX,tileY")
		}
		block[i] = int(n)
	}
	if n := block[0] * block[1] * block[2]; n > maxBlockThreads {
		return [3]int{}, fmt.Errorf("a block has at most %d threads, not %d", maxBlockThreads, n)
	}
	if block[2] > maxBlockDepth {
		return [3]int{}, fmt.Errorf("a block's Z is at most %d", maxBlockDepth)
	}
	return block, nil
}

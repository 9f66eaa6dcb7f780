package nvrtc

import (
	"bytes"
	"fmt"
	"regexp"
)

// renumberCalls numbers the calls in PTX from zero. Some versions of NVRTC go on
// counting from one program to the next, so their output depends on what the
// process compiled before.
func renumberCalls(ptx []byte) []byte {
	if !bytes.Contains(ptx, []byte("// callseq ")) {
		return ptx
	}
	// As package-level variables, these would link package regexp into every program.
	callBlock := regexp.MustCompile(`(?ms)^\s*\{ // callseq \d+.*?^\s*\} // callseq \d+`)
	// A comment on the block, and the label of an indirect call's prototype.
	callNumber := regexp.MustCompile(`(?m)(// callseq )\d+|^(\s*(?:, )?prototype_)\d+(;| : \.callprototype)`)
	n := -1
	return callBlock.ReplaceAllFunc(ptx, func(block []byte) []byte {
		n++
		return callNumber.ReplaceAll(block, fmt.Appendf(nil, "${1}${2}%d${3}", n))
	})
}

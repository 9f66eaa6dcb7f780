// Package bom deals with the byte-order marks that editors on Windows put at the
// start of source files, and that none of NVIDIA's compilers and linkers skip.
package bom

import (
	"fmt"
	"strings"
)

const utf8Mark = "\ufeff"

// Trim returns UTF-8 text without its mark. For text in a wider encoding the
// error reads on from the file's name, as in "is UTF-16LE text: save it as UTF-8".
func Trim[T string | []byte](text T) (T, error) {
	start := string(text[:min(len(text), 4)])
	var encoding string
	switch {
	case strings.HasPrefix(start, utf8Mark):
		return text[len(utf8Mark):], nil
	case start == "\xff\xfe\x00\x00":
		encoding = "UTF-32LE"
	case start == "\x00\x00\xfe\xff":
		encoding = "UTF-32BE"
	case strings.HasPrefix(start, "\xff\xfe"), zerosAt(start, 1):
		encoding = "UTF-16LE"
	case strings.HasPrefix(start, "\xfe\xff"), zerosAt(start, 0):
		encoding = "UTF-16BE"
	default:
		return text, nil
	}
	return text, fmt.Errorf("is %s text: save it as UTF-8", encoding)
}

// zerosAt recognises two characters of ASCII in UTF-16 that has no mark.
func zerosAt(start string, i int) bool {
	return len(start) == 4 && start[i] == 0 && start[i+2] == 0 && start[1-i] != 0 && start[3-i] != 0
}

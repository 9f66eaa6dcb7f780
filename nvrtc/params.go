package nvrtc

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/internal/bom"
)

// Param places a kernel's parameter in its buffer of arguments, in bytes.
type Param struct{ Offset, Size int }

// maxParamBytes is the largest buffer of arguments that any driver takes.
const maxParamBytes = 32764

var errNoKernel = errors.New("it has no such kernel")

// Params returns the parameters of the kernel with the given symbol, in PTX or a
// cubin. It needs none of NVIDIA's libraries.
func (in Input) Params(kernel string) (params []Param, err error) {
	switch in.Format {
	case FormatPTX:
		params, err = ptxParams(string(in.Data), kernel)
	case FormatCubin:
		params, err = cubinParams(in.Data, kernel)
	default:
		err = errors.ErrUnsupported
	}
	if slices.ContainsFunc(params, func(p Param) bool { return p.Size < 1 || p.Offset+p.Size > maxParamBytes }) {
		err = fmt.Errorf("one is empty, or ends past the limit of %d bytes", maxParamBytes)
	}
	if err != nil {
		return nil, &Error{Op: fmt.Sprintf("read the parameters of %s in %s", kernel, in.Name), Err: err}
	}
	return params, nil
}

func ptxParams(text, kernel string) ([]Param, error) {
	text, err := bom.Trim(text)
	if err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	text = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)`).ReplaceAllString(text, " ")
	entries := regexp.MustCompile(`\.entry\s+([\w$%]+)\s*(?:\(([^)]*)\))?`).FindAllStringSubmatch(text, -1)
	at := slices.IndexFunc(entries, func(m []string) bool { return m[1] == kernel })
	if at < 0 {
		return nil, errNoKernel
	}
	list := strings.TrimSpace(entries[at][2])
	if list == "" {
		return nil, nil
	}
	// An alignment after the type is that of what a pointer points to.
	form := regexp.MustCompile(`^\s*\.param\s*(?:\.align\s+(\d{1,4})\s*)?\.[busf](8|16|32|64|128)\b[^\[]*(?:\[(\d{1,5})\])?\s*$`)
	var params []Param
	end := 0
	for decl := range strings.SplitSeq(list, ",") {
		m := form.FindStringSubmatch(decl)
		if m == nil {
			return nil, fmt.Errorf("%.80q is not a parameter", strings.TrimSpace(decl))
		}
		align, _ := strconv.Atoi(m[1])
		bits, _ := strconv.Atoi(m[2])
		count, _ := strconv.Atoi(m[3])
		align = max(align, bits/8)
		p := Param{(end + align - 1) / align * align, bits / 8 * max(count, 1)}
		params, end = append(params, p), p.Offset+p.Size
	}
	return params, nil
}

// The layout of a kernel's section of attributes, which NVIDIA doesn't document.
// The tests hold it to NVRTC's output.
const (
	attributeHeaderBytes = 4
	sizedAttribute       = 4 // the only format with a body
	paramBodyBytes       = 12
	// A kernel with over 4 KiB of parameters has the wide form.
	paramAttribute, wideParamAttribute = 0x17, 0x45
)

func cubinParams(data []byte, kernel string) ([]Param, error) {
	sections, err := elfSections(data)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(sections, func(s section) bool { return s.name == ".nv.info."+kernel })
	if at < 0 {
		return nil, errNoKernel
	}
	var params []Param
	for rest := sections[at].data; len(rest) >= attributeHeaderBytes; {
		kind, body := rest[1], rest[:0]
		if rest[0] == sizedAttribute {
			if body, err = span(rest, attributeHeaderBytes, uint64(le.Uint16(rest[2:]))); err != nil {
				return nil, err
			}
		}
		rest = rest[attributeHeaderBytes+len(body):]
		if kind != paramAttribute && kind != wideParamAttribute || len(body) != paramBodyBytes {
			continue
		}
		index, p := int(le.Uint16(body[4:])), Param{int(le.Uint16(body[6:])), int(le.Uint32(body[8:]) >> 18)}
		if kind == wideParamAttribute {
			p.Size = int(le.Uint16(body[8:]))
		}
		params = append(params, make([]Param, max(index+1-len(params), 0))...)
		params[index] = p
	}
	return params, nil
}

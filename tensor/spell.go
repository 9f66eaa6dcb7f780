package tensor

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weft-gpu/weft/gpu"
)

// spell returns a word for each of a slice's values, all of one width. One that stands alone is not padded.
func spell(values reflect.Value, format string, alone bool) []string {
	plain, elem := format == "%v" || format == "%s", values.Type().Elem()
	_, isStringer := reflect.TypeAssert[fmt.Stringer](values.Index(0))
	words, width := make([]string, values.Len()), 0
	kind, isFloat := floatingOf(values.Index(0))
	switch {
	case plain && isFloat && (!isStringer || elem.Kind() == reflect.Struct):
		return spellFloats(values, kind, alone)
	case plain && elem.Kind() == reflect.Bool && !isStringer:
		for i := range words {
			words[i] = map[bool]string{false: "False", true: "True"}[values.Index(i).Bool()]
		}
		if !alone {
			width = len("False")
		}
	default:
		for i := range words {
			v := values.Index(i).Interface()
			if small, ok := v.(smallFloat); ok && isFloat {
				v = small.Float32()
			}
			if plain {
				words[i] = fmt.Sprint(v)
			} else {
				words[i] = fmt.Sprintf(format, v)
			}
			width = max(width, utf8.RuneCountInString(words[i]))
		}
	}
	for i, word := range words {
		words[i] = fmt.Sprintf("%*s", width, word)
	}
	return words
}

type smallFloat interface{ Float32() float32 }

// floating describes a type of floating-point numbers.
type floating struct {
	// round gives the nearest of them.
	round func(float64) float64
	// large is where exponents take over, since the digits before the point would not all be significant.
	large float64
}

func floatingOf(v reflect.Value) (kind floating, ok bool) {
	single := floating{func(x float64) float64 { return float64(float32(x)) }, 1e6}
	switch v.Interface().(type) {
	case gpu.Float16:
		return floating{func(x float64) float64 { return float64(gpu.ToFloat16(x).Float32()) }, 1e3}, true
	case gpu.BFloat16:
		return floating{func(x float64) float64 { return float64(gpu.ToBFloat16(x).Float32()) }, 1e2}, true
	case gpu.Float8E4M3, gpu.Float8E5M2, gpu.Float8E8M0:
		return single, true
	}
	switch v.Kind() {
	case reflect.Float32, reflect.Complex64:
		return single, true
	case reflect.Float64, reflect.Complex128:
		return floating{func(x float64) float64 { return x }, 1e16}, true
	default:
		return kind, false
	}
}

// shortest returns the number with the fewest digits that stands for x.
func (k floating) shortest(x float64) float64 {
	for digits := range 17 {
		if short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits, 64), 64); k.round(short) == x {
			return short
		}
	}
	return x
}

func spellFloats(values reflect.Value, kind floating, alone bool) []string {
	var reals, imags []float64
	for _, v := range values.Seq2() {
		switch {
		case v.CanComplex():
			reals, imags = append(reals, real(v.Complex())), append(imags, imag(v.Complex()))
		case v.CanFloat():
			reals = append(reals, v.Float())
		default:
			reals = append(reals, float64(v.Interface().(smallFloat).Float32()))
		}
	}
	if alone {
		return []string{kind.single(reals[0], imags)}
	}
	words := kind.column(reals, false)
	for i, word := range kind.column(imags, true) {
		number := strings.TrimRight(word, " ")
		words[i] += number + "j" + word[len(number):]
	}
	return words
}

// single spells a number that stands alone, which may have an imaginary part, as Python does.
func (k floating) single(x float64, imag []float64) string {
	number := func(x float64) string {
		switch size := math.Abs(x); {
		case !finite(x):
			return special(x, false)
		case size != 0 && (size < 1e-4 || size >= k.large):
			return strconv.FormatFloat(k.shortest(x), 'e', -1, 64)
		}
		return strconv.FormatFloat(k.shortest(x), 'f', -1, 64)
	}
	switch text := number(x); {
	case len(imag) > 0 && text == "0":
		return number(imag[0]) + "j"
	case len(imag) > 0:
		return "(" + text + signed(number(imag[0])) + "j)"
	case !strings.ContainsAny(text, ".en"):
		return text + ".0"
	default:
		return text
	}
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func special(x float64, sign bool) string {
	text := strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(x, 'g', -1, 64)), "+")
	if sign {
		return signed(text)
	}
	return text
}

func signed(number string) string {
	if strings.HasPrefix(number, "-") {
		return number
	}
	return "+" + number
}

// maxDigits is the most that follow the point.
const maxDigits = 8

// column spells numbers so that their points are in line, with exponents if their sizes differ much.
func (k floating) column(numbers []float64, sign bool) []string {
	least, most := math.Inf(1), 0.0
	for _, x := range numbers {
		if x != 0 && finite(x) {
			least, most = min(least, math.Abs(x)), max(most, math.Abs(x))
		}
	}
	form := byte('f')
	if most >= min(k.large, 1e8) || least < k.round(1e-4) || k.round(most/least) > 1000 {
		form = 'e'
	}
	parts := make([]decimal, len(numbers))
	var whole, fraction, exponent int // the widest of each
	for i, x := range numbers {
		if finite(x) {
			if parts[i] = split(k.shortest(x), form, -1, sign); len(parts[i].fraction) > maxDigits {
				parts[i] = split(x, form, maxDigits, sign)
				parts[i].fraction = strings.TrimRight(parts[i].fraction, "0")
			}
			whole, fraction, exponent = max(whole, len(parts[i].whole)), max(fraction, len(parts[i].fraction)), max(exponent, len(parts[i].exponent))
		}
	}
	words := make([]string, len(numbers))
	width := whole + len(".") + fraction + exponent
	if slices.ContainsFunc(numbers, func(x float64) bool { return !finite(x) }) {
		if width = max(width, len("nan")); sign || slices.Contains(numbers, math.Inf(-1)) {
			width = max(width, len("-inf"))
		}
	}
	for i, x := range numbers {
		word, d := special(x, sign), parts[i]
		if finite(x) && form == 'f' {
			word = fmt.Sprintf("%s.%-*s", d.whole, fraction, d.fraction)
		} else if finite(x) {
			if len(d.fraction) < fraction {
				d = split(x, form, fraction, sign)
			}
			word = d.whole + "." + d.fraction + d.exponent[:2] + strings.Repeat("0", max(exponent-len(d.exponent), 0)) + d.exponent[2:]
		}
		words[i] = fmt.Sprintf("%*s", width, word)
	}
	return words
}

// decimal is the parts of a number's text, such as "-1", "25" and "e+09".
type decimal struct{ whole, fraction, exponent string }

func split(x float64, form byte, digits int, sign bool) (d decimal) {
	text := strconv.FormatFloat(x, form, digits, 64)
	if sign {
		text = signed(text)
	}
	if i := strings.IndexByte(text, 'e'); i >= 0 {
		text, d.exponent = text[:i], text[i:]
	}
	d.whole, d.fraction, _ = strings.Cut(text, ".")
	return d
}

package bundle

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/internal/cores"
)

// PTX repeats itself in all but the numbers of its registers, labels and offsets. So those
// are taken out, each leaving a 0 in the text's outline, and stored after it as the
// difference from what was likely. Outlines have few distinct lines, which are stored once, in the
// bundle's vocabulary. With a number for each line, DEFLATE's window spans a kernel's variants.

// chunkTexts is how many texts share a chunk. Neighbours are much alike, as a kernel's for different targets are.
const chunkTexts = 6

// compress returns the chunk of the vocabulary, and then those of the texts.
func compress(texts []string) []string {
	outlines, codes := make([][]byte, len(texts)), make([][]byte, len(texts))
	cores.Each(len(texts), func(i int) { outlines[i], codes[i] = split(texts[i] + "\n") })
	var vocabulary []byte
	numbers := map[string]uint64{}
	for i, outline := range outlines {
		outlines[i] = nil
		for line := range bytes.Lines(outline) {
			n, ok := numbers[string(line)]
			if !ok {
				n = uint64(len(numbers))
				numbers[string(line)], vocabulary = n, append(vocabulary, line...)
			}
			outlines[i] = binary.AppendUvarint(outlines[i], n)
		}
	}
	chunks := make([]string, (len(texts)+chunkTexts-1)/chunkTexts)
	cores.Each(len(chunks), func(i int) {
		lo, hi := i*chunkTexts, min((i+1)*chunkTexts, len(texts))
		chunks[i] = deflate(outlines[lo:hi], codes[lo:hi])
	})
	return append([]string{deflate([][]byte{vocabulary})}, chunks...)
}

// deflate stores each part after its length. Each list of them gets a Huffman table of its own.
func deflate(lists ...[][]byte) string {
	var out strings.Builder
	w, _ := flate.NewWriter(&out, flate.BestCompression) // The level is valid, and a Builder takes all.
	for _, parts := range lists {
		for _, part := range parts {
			_, _ = w.Write(append(binary.AppendUvarint(nil, uint64(len(part))), part...))
		}
		_ = w.Flush()
	}
	_ = w.Close()
	return out.String()
}

func inflate(chunk string) (parts [][]byte, err error) {
	data, err := io.ReadAll(flate.NewReader(strings.NewReader(chunk)))
	if err != nil || len(data) == 0 {
		return nil, errDamaged
	}
	for len(data) > 0 {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return nil, errDamaged
		}
		parts, data = append(parts, data[n:][:size]), data[n:][size:]
	}
	return parts, nil
}

func readVocabulary(chunk string) (vocabulary [][]byte, err error) {
	parts, err := inflate(chunk)
	if err != nil {
		return nil, err
	}
	return slices.Collect(bytes.Lines(parts[0])), nil
}

// readText returns text i of a chunk.
func readText(chunk string, i int, vocabulary [][]byte) (string, error) {
	parts, err := inflate(chunk)
	if err != nil || i >= len(parts)/2 {
		return "", errDamaged
	}
	numbers, codes := parts[i], parts[len(parts)/2+i]
	var outline []byte
	for len(numbers) > 0 {
		n, size := binary.Uvarint(numbers)
		if size <= 0 || n >= uint64(len(vocabulary)) {
			return "", errDamaged
		}
		outline, numbers = append(outline, vocabulary[n]...), numbers[size:]
	}
	text, err := join(outline, codes)
	return strings.TrimSuffix(text, "\n"), err
}

// series returns what kind of number starts at line[i], or zero for none: the letter
// of %r1 or $L1, or the sign of [x+1].
func series[T string | []byte](line T, i int) byte {
	if i < 2 || !isDigit(line[i]) {
		return 0
	}
	if c := line[i-1]; c == '+' || c >= 'A' && (line[i-2] == '%' || line[i-2] == '$') {
		return c
	}
	return 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func split(text string) (outline, codes []byte) {
	var p predictor
	var numbers []int
	var kinds []byte
	for line := range strings.Lines(text) {
		start := len(outline)
		numbers, kinds = numbers[:0], kinds[:0]
		for i := 0; i < len(line); i++ {
			kind := series(line, i)
			if kind == 0 {
				outline = append(outline, line[i])
				continue
			}
			// Digits after a leading zero, or past nine, stay in the outline.
			n := int(line[i] - '0')
			for n > 0 && n < 1e8 && i+1 < len(line) && isDigit(line[i+1]) {
				i++
				n = 10*n + int(line[i]-'0')
			}
			outline, numbers, kinds = append(outline, '0'), append(numbers, n), append(kinds, kind)
		}
		p.start(outline[start:], len(numbers))
		for i, n := range numbers {
			codes = binary.AppendUvarint(codes, p.encode(kinds[i], i, n))
			p.saw(kinds[i], i, n)
		}
	}
	return outline, codes
}

func join(outline, codes []byte) (string, error) {
	var p predictor
	var places []int
	text := make([]byte, 0, len(outline)+2*len(codes))
	for line := range bytes.Lines(outline) {
		places = places[:0]
		for at := range line {
			if series(line, at) != 0 {
				places = append(places, at)
			}
		}
		p.start(line, len(places))
		done := 0
		for i, at := range places {
			code, size := binary.Uvarint(codes)
			if size <= 0 {
				return "", errDamaged
			}
			n := p.decode(line[at-1], i, code)
			p.saw(line[at-1], i, n)
			text, done, codes = strconv.AppendInt(append(text, line[done:at]...), int64(n), 10), at+1, codes[size:]
		}
		text = append(text, line[done:]...)
	}
	return string(text), nil
}

// predictor knows what numbers are likely. A register or label is most often the next
// new one of its function or one just before, and otherwise close to the number in the
// same place on the last line with the same outline.
type predictor struct {
	next    [256]int
	byLine  map[string][]int
	similar []int
}

// recent is how many codes stand for the next new number and those before it.
const recent = 9

func (p *predictor) start(outline []byte, numbers int) {
	if string(outline) == "{\n" {
		p.next = [256]int{}
	}
	if p.byLine == nil {
		p.byLine = map[string][]int{}
	}
	if p.similar = p.byLine[string(outline)]; p.similar == nil {
		p.similar = make([]int, numbers)
		p.byLine[string(outline)] = p.similar
	}
}

func (p *predictor) encode(kind byte, place, n int) uint64 {
	if back := p.next[kind] - n; kind != '+' && 0 <= back && back < recent {
		return uint64(back)
	}
	step := int64(n - p.similar[place])
	return recent + uint64(step<<1^step>>63)
}

func (p *predictor) decode(kind byte, place int, code uint64) int {
	if code < recent {
		return p.next[kind] - int(code)
	}
	code -= recent
	return p.similar[place] + int(int64(code>>1)^-int64(code&1))
}

func (p *predictor) saw(kind byte, place, n int) {
	p.similar[place] = n
	// A branch may name a label far ahead, so it is the last label that counts.
	if kind == 'L' || n >= p.next[kind] {
		p.next[kind] = n + 1
	}
}

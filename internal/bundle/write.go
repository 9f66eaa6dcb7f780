package bundle

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"

	"github.com/weft-gpu/weft/internal/stale"
)

// The zero byte tells version control that the file isn't text. The last is the layout's
// version, so that Pack takes nothing from a bundle with another.
const header = stale.Header + "\n\x00\x04"

const sumBytes = 8

// Key is the part of a bundle that a generated Go file holds.
type Key struct {
	// Sum identifies the bundle's content, however that was compressed.
	Sum string
	// Lines has a row for each Go file: its name, a colon, and the lines that modules
	// mention, each as its distance from the one before.
	Lines []string
}

// Pack returns a bundle of kernels. That is the previous one if its content is right,
// even if another release of Go would compress it otherwise.
func Pack(kernels []Kernel, previous []byte) ([]byte, Key) {
	w := &writer{lines: newLineTable(kernels), numbers: map[string]int{}}
	w.number(len(kernels))
	for _, k := range kernels {
		w.modules(k.Modules)
		w.flag(k.CUDA != nil)
		if k.CUDA != nil {
			w.cuda(k.CUDA)
		}
	}
	h := sha256.New()
	h.Write(w.index)
	for _, text := range w.texts {
		h.Write(binary.AppendUvarint(nil, uint64(len(text))))
		h.Write([]byte(text))
	}
	sum := h.Sum(nil)[:sumBytes]
	key := Key{hex.EncodeToString(sum), w.lines.rows()}
	if old, err := parse(string(previous)); err == nil && old.sum == key.Sum {
		return previous, key
	}

	data := append(append([]byte(header), sum...), w.index...)
	chunks := compress(w.texts)
	data = binary.AppendUvarint(data, uint64(len(chunks)))
	for _, chunk := range chunks {
		data = append(binary.AppendUvarint(data, uint64(len(chunk))), chunk...)
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), key
}

type writer struct {
	lines *lineTable
	index []byte
	// texts are distinct, and numbers has the place of each among them.
	texts   []string
	numbers map[string]int
}

func (w *writer) number(n int) { w.index = binary.AppendUvarint(w.index, uint64(n)) }

func (w *writer) flag(set bool) {
	if set {
		w.number(1)
	} else {
		w.number(0)
	}
}

func (w *writer) text(text string) {
	n, ok := w.numbers[text]
	if !ok {
		n = len(w.texts)
		w.numbers[text], w.texts = n, append(w.texts, text)
	}
	w.number(n)
}

func (w *writer) modules(modules []Module) {
	w.number(len(modules))
	for _, m := range modules {
		text, lines := w.lines.detach(m.Text)
		w.number(m.Target.Arch)
		w.flag(m.Target.Exact)
		w.text(text)
		w.number(len(lines))
		last := 0
		for _, line := range lines {
			w.number(line - last)
			last = line
		}
	}
}

func (w *writer) cuda(c *CUDA) {
	w.text(c.Source)
	w.number(len(c.Options))
	for _, option := range c.Options {
		w.number(len(option))
		w.index = append(w.index, option...)
	}
	w.number(c.MinArch)
	w.modules(c.Modules)
}

package bundle

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
)

var (
	errDamaged  = errors.New("the package's zweft*.bin is damaged: run weft gen, and keep version control from changing its line endings")
	errMismatch = errors.New("the package's zweft*.bin and zweft*.go are from different runs of weft gen: run it again")
)

// contents is a bundle, with its texts still compressed.
type contents struct {
	sum     string
	kernels []entry
	// chunks has that of the vocabulary first.
	chunks     []string
	vocabulary func() ([][]byte, error)
}

type entry struct {
	modules, compiled []storedModule
	// cuda has no Source or Modules: they are source and compiled.
	cuda   *CUDA
	source int
}

type storedModule struct {
	target Target
	text   int
	lines  []int
}

// reader gives zeros once it has failed.
type reader struct {
	rest   string
	failed bool
}

func (r *reader) number() int {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen32)]))
	if r.failed = r.failed || size <= 0; r.failed {
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

// count reads the number of some things that take at least a byte each.
func (r *reader) count() int {
	n := r.number()
	if r.failed = r.failed || n > len(r.rest); r.failed {
		return 0
	}
	return n
}

func (r *reader) string() (s string) {
	n := r.count()
	s, r.rest = r.rest[:n], r.rest[n:]
	return s
}

func (r *reader) modules() []storedModule {
	modules := make([]storedModule, r.count())
	for i := range modules {
		m := &modules[i]
		m.target = Target{r.number(), r.number() != 0}
		m.text = r.number()
		line := 0
		for range r.count() {
			line += r.number()
			m.lines = append(m.lines, line)
		}
	}
	return modules
}

func parse(data string) (*contents, error) {
	end := len(data) - crc32.Size
	if end < len(header)+sumBytes || !strings.HasPrefix(data, header) ||
		crc32.ChecksumIEEE([]byte(data[:end])) != binary.LittleEndian.Uint32([]byte(data[end:])) {
		return nil, errDamaged
	}
	body := data[len(header):end]
	r := &reader{rest: body[sumBytes:]}
	c := &contents{sum: hex.EncodeToString([]byte(body[:sumBytes])), kernels: make([]entry, r.count())}
	for i := range c.kernels {
		e := &c.kernels[i]
		if e.modules = r.modules(); r.number() == 0 {
			continue
		}
		e.cuda, e.source = &CUDA{}, r.number()
		for range r.count() {
			e.cuda.Options = append(e.cuda.Options, r.string())
		}
		e.cuda.MinArch, e.compiled = r.number(), r.modules()
	}
	for range r.count() {
		c.chunks = append(c.chunks, r.string())
	}
	if r.failed {
		return nil, errDamaged
	}
	c.vocabulary = sync.OnceValues(func() ([][]byte, error) { return readVocabulary(c.chunks[0]) })
	return c, nil
}

// unpacker inflates the parts of a bundle, and keeps the first error.
type unpacker struct {
	*contents
	lines []int
	err   error
}

func (u *unpacker) text(n int) string {
	chunk := 1 + n/chunkTexts
	if chunk >= len(u.chunks) {
		u.err = errDamaged
		return ""
	}
	vocabulary, damaged := u.vocabulary()
	text, err := readText(u.chunks[chunk], n%chunkTexts, vocabulary)
	u.err = cmp.Or(u.err, damaged, err)
	return text
}

// modules leaves out the text of all but the one for arch, unless arch is zero.
func (u *unpacker) modules(stored []storedModule, arch int) []Module {
	var modules []Module
	found := false
	for _, s := range slices.Backward(stored) {
		m := Module{Target: s.target}
		if arch == 0 || !found && s.target.runsOn(arch) {
			var err error
			m.Text, err = attach(u.text(s.text), s.lines, u.lines)
			u.err, found = cmp.Or(u.err, err), true
		}
		modules = append(modules, m)
	}
	slices.Reverse(modules)
	return modules
}

func (u *unpacker) cuda(e entry, arch int) *CUDA {
	if e.cuda == nil {
		return nil
	}
	cuda := *e.cuda
	cuda.Source, cuda.Modules = u.text(e.source), u.modules(e.compiled, arch)
	return &cuda
}

func (u *unpacker) kernel(e entry, arch int) Kernel {
	return Kernel{Modules: u.modules(e.modules, arch), CUDA: u.cuda(e, arch)}
}

func newUnpacker(data string, key Key) (unpacker, error) {
	c, err := parse(data)
	if err != nil {
		return unpacker{}, err
	}
	if c.sum != key.Sum {
		return unpacker{}, errMismatch
	}
	return unpacker{contents: c, lines: parseLines(key.Lines)}, nil
}

// Unpack returns the kernels that [Pack] was given.
func Unpack(data []byte, key Key) ([]Kernel, error) {
	u, err := newUnpacker(string(data), key)
	if err != nil {
		return nil, err
	}
	kernels := make([]Kernel, len(u.kernels))
	for i, e := range u.kernels {
		kernels[i] = u.kernel(e, 0)
	}
	return kernels, u.err
}

// CompiledCUDA returns the CUDA C++ that a bundle has PTX for, or nothing if the bundle is damaged.
func CompiledCUDA(data []byte) []*CUDA {
	c, err := parse(string(data))
	if err != nil {
		return nil
	}
	u := unpacker{contents: c}
	var list []*CUDA
	for _, e := range c.kernels {
		if len(e.compiled) > 0 {
			list = append(list, u.cuda(e, 0))
		}
	}
	if u.err != nil {
		return nil
	}
	return list
}

// file is a bundle that a program has embedded.
type file struct{ parsed func() (unpacker, error) }

func open(data string, key Key) *file {
	return &file{sync.OnceValues(func() (unpacker, error) { return newUnpacker(data, key) })}
}

func (f *file) kernel(index, arch int) (Kernel, error) {
	u, err := f.parsed()
	if err != nil {
		return Kernel{}, err
	}
	if index >= len(u.kernels) {
		return Kernel{}, errMismatch
	}
	k := u.kernel(u.kernels[index], arch)
	if u.err != nil {
		return Kernel{}, u.err
	}
	return k.For(arch)
}

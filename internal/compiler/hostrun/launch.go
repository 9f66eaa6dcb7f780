package hostrun

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
)

// MemoryBytes is the size of the memory that slice arguments lie in. Only the
// pages that are touched exist.
const MemoryBytes = 5 << 30

// The runtime's own memory comes before that of the arguments.
const (
	argsOffset   = 0
	statusOffset = 8 << 10
	faultsOffset = 12 << 10
	heapOffset   = 16 << 10
	bitmapOffset = 32 << 10
	imageOffset  = 256 << 10
	outputOffset = 1 << 20
	pagesOffset  = 2 << 20
	memoryOffset = pagesOffset + HeapBytes

	outputWords = 4 << 10
	stackBytes  = 256 << 10
)

// HeapBytes is the size of the device heap.
const HeapBytes = 16 << 20

// Segment is part of the device's memory. It is copied there before a launch,
// and back afterwards.
type Segment struct {
	Offset int
	Data   []byte
}

// Arg is a value, as Go lays it out, or a slice of the device's memory.
type Arg struct {
	Value []byte

	Offset, Len, ElemBytes int
}

// Int returns an argument of type int.
func Int(v int) Arg { return Arg{Value: encode(int64(v))} }

// Launch describes one run of a kernel.
type Launch struct {
	Kernel *abi.Kernel
	// Fast selects the kernel's FastEntry; see FastAllowed.
	Fast        bool
	Grid, Block [3]int
	// If Blocks is not zero, only that many run, starting at FirstBlock.
	FirstBlock, Blocks int
	Args               []Arg
	Memory             []Segment
	// Image returns the kernel's package-level variables as they must be at an address.
	Image func(address uint64) []byte
}

// Result is what a launch did besides changing its Memory.
type Result struct {
	Panic          *Panic
	Stdout, Stderr string
	// Allocs and Frees are the heap's counts, and Leaked says that some of its
	// pages were not given back.
	Allocs, Frees uint64
	Leaked        bool
}

// Panic is the first panic of a launch.
type Panic struct {
	File          string
	Line          int
	Message       string
	Block, Thread [3]int
}

// FastAllowed reports whether the kernel has a FastEntry, and the launch meets
// its conditions.
func (l *Launch) FastAllowed() bool {
	if l.Kernel.FastEntry == "" || volume(l.Grid)*volume(l.Block) > abi.FastLimit {
		return false
	}
	for i, p := range l.Kernel.Params {
		a := l.Args[i]
		if p.Small && binary.LittleEndian.Uint64(a.Value) > abi.FastLimit {
			return false
		}
		if a.Len > abi.FastLimit || a.Len > 0 && a.Offset%abi.FastAlign != 0 {
			return false
		}
		for j, b := range l.Args {
			if p.Writes && i != j && max(a.Offset, b.Offset) < min(a.end(), b.end()) {
				return false
			}
		}
	}
	return true
}

func (a Arg) end() int { return a.Offset + a.Len*a.ElemBytes }

func volume(d [3]int) int { return d[0] * d[1] * d[2] }

// Run launches a kernel. A panic is part of the result, and not an error.
func (p *Program) Run(l *Launch) (*Result, error) {
	args, err := l.pack()
	if err != nil {
		return nil, err
	}
	const groups = HeapBytes / abi.HeapGroupBytes
	faults, heap := encode(abi.Faults{}), encode(abi.HeapHeader{
		Bitmap: address(bitmapOffset), Pages: address(pagesOffset), Groups: groups, Counting: 1,
	})
	var bitmap, output []byte
	if l.Kernel.Uses&abi.Heap != 0 {
		bitmap = make([]byte, 8*groups)
	}
	if l.Kernel.Uses&abi.Print != 0 {
		output = append(encode(abi.OutputHeader{Capacity: outputWords}), make([]byte, 8*outputWords)...)
	}
	segments := []Segment{
		{argsOffset, args}, {statusOffset, encode(abi.Status{})}, {faultsOffset, faults},
		{heapOffset, heap}, {bitmapOffset, bitmap}, {outputOffset, output},
	}
	if l.Image != nil {
		segments[0].Data = append(segments[0].Data, encode(address(imageOffset))...)
		segments = append(segments, Segment{imageOffset, l.Image(address(imageOffset))})
	}
	for _, s := range l.Memory {
		segments = append(segments, Segment{memoryOffset + s.Offset, s.Data})
	}
	if err := p.exchange(l.request(), segments); err != nil {
		return nil, fmt.Errorf("running %s: %w", l.Kernel.Name, err)
	}

	counts := decode[abi.HeapHeader](heap)
	r := &Result{Allocs: counts.Allocs, Frees: counts.Frees, Leaked: slices.ContainsFunc(bitmap, func(b byte) bool { return b != 0 })}
	return r, errors.Join(r.readFault(l.Kernel, decode[abi.Faults](faults)), r.readOutput(l.Kernel, output))
}

func (l *Launch) request() request {
	r := request{Args: address(argsOffset), FirstBlock: uint64(l.FirstBlock), Blocks: uint64(cmp.Or(l.Blocks, volume(l.Grid)))}
	for i := range 3 {
		r.Grid[i], r.Block[i] = uint64(l.Grid[i]), uint64(l.Block[i])
	}
	entry := l.Kernel.Entry
	if l.Fast {
		entry = l.Kernel.FastEntry
	}
	copy(r.Entry[:len(r.Entry)-1], entry+"_packed")
	return r
}

// pack returns the argument buffer. As the runtime does, it leaves out of the
// header what the kernel's Uses doesn't ask for.
func (l *Launch) pack() ([]byte, error) {
	k := l.Kernel
	if len(l.Args) != len(k.Params) {
		return nil, fmt.Errorf("%s has %d parameters, not %d", k.Name, len(k.Params), len(l.Args))
	}
	header := abi.Header{Status: address(statusOffset), Faults: address(faultsOffset), ID: 1}
	if k.Uses&abi.Heap != 0 {
		header.Heap = address(heapOffset)
	}
	if k.Uses&abi.Print != 0 {
		header.Output = address(outputOffset)
	}
	if k.Uses&abi.Recursive != 0 {
		header.Stack = stackBytes
	}
	buffer := make([]byte, k.ParamBytes)
	copy(buffer, encode(header))
	for i, p := range k.Params {
		a := l.Args[i]
		if p.Kind == abi.SliceParam {
			a.Value = make([]byte, 16)
			if a.Len > 0 {
				a.Value = encode([2]uint64{address(memoryOffset + a.Offset), uint64(a.Len)})
			}
		}
		if len(a.Value) != p.Size {
			return nil, fmt.Errorf("parameter %s of %s has %d bytes, not %d", p.Name, k.Name, p.Size, len(a.Value))
		}
		copy(buffer[p.Offset:], a.Value)
	}
	return buffer, nil
}

func (r *Result) readFault(k *abi.Kernel, faults abi.Faults) error {
	f := faults.Ring[0]
	switch {
	case faults.Written == 0:
		return nil
	case faults.Written > 1 || f.ID != 1 || int(f.Site) >= len(k.Sites) || f.Words > abi.FaultWords:
		return fmt.Errorf("%s wrote %d faults, starting with %+v", k.Name, faults.Written, f)
	}
	site := &k.Sites[f.Site]
	r.Panic = &Panic{File: site.File, Line: site.Line, Message: abi.Text(site, f.Payload[:f.Words])}
	for i := range 3 {
		r.Panic.Block[i], r.Panic.Thread[i] = int(f.Block[i]), int(f.Thread[i])
	}
	return nil
}

func (r *Result) readOutput(k *abi.Kernel, output []byte) error {
	if output == nil {
		return nil
	}
	buffer := decode[struct {
		Header abi.OutputHeader
		Words  [outputWords]uint64
	}](output)
	for words := buffer.Words[:]; len(words) > 0 && words[0] != 0; {
		index, n := int(uint32(words[0]))-1, int(words[0]>>32)
		if index < 0 || index >= len(k.Sites) || n >= len(words) {
			return fmt.Errorf("%s wrote the output record %#x", k.Name, words[0])
		}
		site, to := &k.Sites[index], &r.Stdout
		if site.Kind == abi.StderrSite {
			to = &r.Stderr
		}
		*to += abi.Text(site, words[1:1+n])
		words = words[1+n:]
	}
	return nil
}

package nvtx

import (
	"image/color"
	"math"
	"runtime"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/ffi"
)

// Attached reports whether a tool is listening, so that a message that is costly to
// make can be left out. The error is for a tool that was named and failed to load.
func Attached() (bool, error) {
	t, err := attach()
	return t != nil, err
}

// Attr describes a mark or a range. Of several colours, categories or numbers, the
// last counts.
type Attr struct {
	field field
	value uint64
}

type field uint8

// The payloads have NVTX's numbers.
const (
	uintPayload field = iota + 1
	intPayload
	floatPayload
	colorField
	categoryField
)

// Color sets the colour in a timeline.
func Color(c color.NRGBA) Attr {
	return Attr{colorField, uint64(c.A)<<24 | uint64(c.R)<<16 | uint64(c.G)<<8 | uint64(c.B)}
}

// Category puts a mark or a range in a group, which [NameCategory] may name. Zero is none.
func Category(id uint32) Attr { return Attr{categoryField, uint64(id)} }

// Int attaches a number, such as a count of elements.
func Int(v int) Attr { return Attr{intPayload, uint64(v)} }

// Uint attaches a number.
func Uint(v uint64) Attr { return Attr{uintPayload, v} }

// Float attaches a number.
func Float(v float64) Attr { return Attr{floatPayload, math.Float64bits(v)} }

// Domain keeps a library's marks and ranges apart from those of the rest of the
// program. A nil Domain is the default one, which the package's functions use.
type Domain struct {
	_ [0]func() // not comparable, so that it can gain any field

	name   string
	once   sync.Once
	handle uintptr
}

// NewDomain returns a domain, which a tool first hears of when it is used.
func NewDomain(name string) *Domain { return &Domain{name: name} }

// call calls global, or in a domain its twin, with the domain's handle put first.
func (d *Domain) call(t *tool, global, twin *uintptr, args ...uintptr) uintptr {
	if d == nil {
		return call(global, args...)
	}
	d.once.Do(func() {
		d.handle = withText(d.name, func(name uintptr) uintptr { return call(&t.domains[domainCreate], name) })
	})
	return call(twin, append([]uintptr{d.handle}, args...)...)
}

func (d *Domain) send(t *tool, global, twin int, message string, attrs []Attr) uintptr {
	e := newEvent(message, attrs)
	defer runtime.KeepAlive(e)
	return d.call(t, &t.core[global], &t.domains[twin], ffi.Addr(unsafe.Pointer(e)))
}

// Mark notes an instant. Like every text in this package, the message
// ends at its first zero byte.
func Mark(message string, attrs ...Attr) { (*Domain)(nil).Mark(message, attrs...) }

// Mark is the function [Mark] in d.
func (d *Domain) Mark(message string, attrs ...Attr) {
	if t, _ := attach(); t != nil {
		d.send(t, coreMark, domainMark, message, attrs)
	}
}

// Range is a span of time that has started. The zero Range has not.
type Range struct {
	domain  *Domain
	id      uintptr
	started bool
}

// Start starts a range, which any goroutine may end. Ranges may overlap.
func Start(message string, attrs ...Attr) Range { return (*Domain)(nil).Start(message, attrs...) }

// Start is the function [Start] in d.
func (d *Domain) Start(message string, attrs ...Attr) Range {
	t, _ := attach()
	if t == nil {
		return Range{}
	}
	return Range{d, d.send(t, coreStart, domainStart, message, attrs), true}
}

// End ends the range. Call it once.
func (r Range) End() {
	if r.started {
		t, _ := attach()
		r.domain.call(t, &t.core[coreEnd], &t.domains[domainEnd], r.id)
	}
}

// Do calls f within a range that nests in the goroutine's other calls of Do. Tools
// credit such a range with the GPU work that f itself queues, but not with that of
// other goroutines. While a tool listens, f has a thread to itself.
func Do(message string, f func(), attrs ...Attr) { (*Domain)(nil).Do(message, f, attrs...) }

// Do is the function [Do] in d.
func (d *Domain) Do(message string, f func(), attrs ...Attr) {
	if t, _ := attach(); t != nil {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		d.send(t, corePush, domainPush, message, attrs)
		defer d.call(t, &t.core[corePop], &t.domains[domainPop])
	}
	f()
}

// NameCategory names the group that [Category] numbers.
func NameCategory(id uint32, name string) { (*Domain)(nil).NameCategory(id, name) }

// NameCategory is the function [NameCategory] in d.
func (d *Domain) NameCategory(id uint32, name string) {
	if t, _ := attach(); t != nil {
		withText(name, func(name uintptr) uintptr {
			return d.call(t, &t.core[coreNameCategory], &t.domains[domainNameCategory], uintptr(id), name)
		})
	}
}

// NameStream names a GPU's stream in a timeline. It passes over one that is closed.
func NameStream(s *cuda.Stream, name string) {
	t, _ := attach()
	if t == nil || s == nil {
		return
	}
	inner := (*order.Stream)(s)
	if dev, ok := inner.Backend().(*driver.Stream); ok {
		_ = inner.Handle().Do(func() error {
			withText(name, func(name uintptr) uintptr { return call(&t.cuda[cudaNameStream], uintptr(dev.Raw), name) })
			return nil
		})
	}
}

package order

import (
	"fmt"
	"sync/atomic"
	"unique"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
)

// Kind says what a Resource is.
type Kind uint8

// The kinds of Resource.
const (
	Object Kind = iota // not memory that a user allocated
	DeviceMemory
	HostMemory
	ManagedMemory
)

// Spec describes a new Resource.
type Spec struct {
	// What names it in errors: "slice", "module".
	What string
	Kind Kind
	Addr uint64
	Size int
	// Host is the host's address for memory that it can reach.
	Host unsafe.Pointer

	// Free, if set, releases it. No work uses it by then.
	Free func() error
	// Source, if set, does so in place of Free.
	Source Source
	// Keeps, if set, are dropped once it has been freed.
	Keeps *Holds
	// Slow says that freeing it may wait for all of the device's work. Close then
	// leaves that to the background, and the release may be on any thread.
	Slow bool

	// Ready, if set, is the operation that makes the memory usable.
	Ready Point
	// Ordered has its uses ordered even under Config.Unordered.
	Ordered bool
	// Uncollected keeps it until it is closed, for what has users that the collector can't see.
	Uncollected bool
	// Mirrored marks memory that the host can reach and that isn't Go's. See Mirror.
	Mirrored bool
}

// Resource is something that a context owns and that work on streams may use. To refer
// to one keeps it from nothing: see Handle and Holds. Its size is much of the cost of an
// allocation, and fits a class of Go's allocator.
type Resource struct {
	ctx     *Context
	what    unique.Handle[string]
	addr    uint64
	size    int
	free    func() error
	source  Source
	more    *extras                   // nil for most memory
	guarded *atomic.Pointer[Resource] // see guard
	kind    Kind
	slow    bool

	// Context.mu guards the rest, and more.
	ordered      bool
	closed       bool
	offered      bool  // to Source.Retain
	hasVariables bool  // see Handle.ShowVariables
	guesses      uint8 // marks made for it that no other stream has wanted, or scratch
	holds        int32
	writes       uint64
	uses         []use  // the latest; see crowd
	first        [1]use // backs uses until there are more
	crowd        *crowd
	origins      origins
	firstOrigin  [1]origin // backs origins likewise
	prev, next   *Resource
}

type extras struct {
	keeps *Holds
	tell  *Holds // see Holds.Follow
	// targets are what a kernel reaches through it. With proxy, any use of it is one of them.
	targets []target
	proxy   bool
	queue   *queue // whose stream the Resource is
	failed  error  // see Handle.Fail and Handle.Revoke
	// attached is set for managed memory that not every stream may use.
	attached *Attachment
	// mirrored is Spec.Mirrored, and mirror is set once the host has asked for one.
	mirrored bool
	mirror   Mirror
}

func (r *Resource) extras() *extras {
	if r.more == nil {
		r.more = new(extras)
	}
	return r.more
}

// isTied reports whether Handle.Tie or Spec.Keeps applies to r.
func (r *Resource) isTied() bool { return r.more != nil && r.more.keeps != nil }

// sibling returns a new resource for the same memory as r, which frees nothing.
func (r *Resource) sibling(size int) *Resource {
	s := &Resource{ctx: r.ctx, what: r.what, kind: r.kind, slow: r.slow, addr: r.addr, size: size}
	s.uses, s.origins = s.first[:0], s.firstOrigin[:0]
	return s
}

func (c *Context) newResource(spec *Spec) *Resource {
	r := &Resource{
		ctx: c, what: unique.Make(spec.What), kind: spec.Kind, addr: spec.Addr, size: spec.Size,
		free: spec.Free, source: spec.Source, ordered: spec.Ordered, slow: spec.Slow,
	}
	r.uses, r.origins = r.first[:0], r.firstOrigin[:0]
	if spec.Keeps != nil {
		r.more = &extras{keeps: spec.Keeps}
	}
	if spec.Mirrored {
		r.extras().mirrored = true
	}
	r.readyAt(spec.Ready)
	return r
}

// readyAt makes p, if it is set, count as a write of all of a new resource.
func (r *Resource) readyAt(p Point) {
	if p.q != nil {
		r.uses = append(r.uses, use{Point: p, extent: extent{hi: r.size}, write: true})
	}
}

// Own gives the context something that has just been made, between Enter and
// Leave. On failure it has been freed.
func (c *Context) Own(spec Spec) (*Handle, error) {
	var h *Handle
	if r := c.newResource(&spec); spec.Uncollected {
		h = &Handle{res: r}
	} else {
		h = collected(r)
	}
	h.host = spec.Host
	return c.own(h)
}

func (c *Context) own(h *Handle) (*Handle, error) {
	c.mu.Lock()
	late := c.state != open
	c.link(h.res)
	c.mu.Unlock()
	if late {
		return nil, backend.Join(ErrContextClosed, h.res.close(mayBlock))
	}
	return h, nil
}

// OwnProxy makes an object through which kernels reach some memory, such as a
// texture. It keeps that memory, and a use of it is a use of that memory: a write
// only if both the use and the given access are. With the memory held, create
// returns the object's handle and what destroys it.
func OwnProxy(what string, of Access, create func() (handle uint64, free func() error, err error)) (*Handle, error) {
	c := of.Handle.Context()
	spec := Spec{What: what, Keeps: c.NewHolds()}
	err := spec.Keeps.Admit(of)
	if err != nil {
		return nil, err
	}
	_ = c.Enter() // can't fail while something is held
	defer c.Leave()
	if spec.Addr, spec.Free, err = create(); err != nil {
		spec.Keeps.DropAll()
		return nil, err
	}
	r := c.newResource(&spec)
	r.more.targets, r.more.proxy = []target{of.target()}, true
	return c.own(collected(r))
}

func (c *Context) link(r *Resource) {
	if r.next = c.live; r.next != nil {
		r.next.prev = r
	}
	c.live = r
}

func (c *Context) unlink(r *Resource) {
	if r.prev != nil {
		r.prev.next = r.next
	} else {
		c.live = r.next
	}
	if r.next != nil {
		r.next.prev = r.prev
	}
	r.prev, r.next, r.uses, r.first, r.crowd = nil, nil, nil, [1]use{}, nil
	r.origins, r.firstOrigin = nil, [1]origin{}
}

// Source is as in the Spec.
func (r *Resource) Source() Source { return r.source }

// Size is in bytes.
func (r *Resource) Size() int { return r.size }

// usableIn says why new work in c can't use r. The caller holds c.mu.
func (r *Resource) usableIn(c *Context) error {
	switch {
	case r.ctx != c:
		return fmt.Errorf("the %s belongs to another context", r.what.Value())
	case c.state != open:
		return ErrContextClosed
	case r.closed:
		return fmt.Errorf("the %s is %w", r.what.Value(), backend.ErrClosed)
	case r.more == nil || r.more.failed == nil && r.more.targets == nil:
		return nil
	}
	return r.failed()
}

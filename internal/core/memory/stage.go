package memory

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Copies of ordinary Go memory pass through stages: page-locked buffers, which
// the device reaches at full speed and without blocking a thread. A large copy
// is cut into pieces, and several goroutines fill or empty stages while the
// device moves others.

// stageClass is a size of stage.
type stageClass struct {
	bytes int
	from  int // the smallest copy that uses it
	limit int // how many a context may have
}

var stageClasses = [...]stageClass{
	{bytes: 16 << 10, limit: 256},
	{bytes: 256 << 10, from: 16<<10 + 1, limit: 64},
	{bytes: 1 << 20, from: 8 << 20, limit: 32},
	{bytes: 4 << 20, from: 64 << 20, limit: 32},
}

const (
	maxCopyWorkers = 8
	// bytesPerWorker is the least that repays waking a goroutine.
	bytesPerWorker = 2 << 20
	// The driver's own staging is no slower for an upload of up to maxDirect
	// bytes, or for a download from minDirectDownload to that.
	minDirectDownload, maxDirect = 2 << 20, 16<<20 - 1
	// stagesPerWorker lets the device move one while the worker copies another.
	stagesPerWorker = 2
)

// stage is a buffer and the last operation that used it.
type stage struct {
	h    *order.Handle
	last order.Point
}

func (st *stage) view(n int) View { return View{h: st.h, bytes: n, packed: n} }

// use gives f the stage's memory, unless the context has been closed.
func (st *stage) use(n int, f func(mem []byte)) error {
	if err := st.h.Hold(); err != nil {
		return err
	}
	defer st.h.Release()
	f(unsafe.Slice((*byte)(st.h.Host()), n))
	return nil
}

type stagePool struct {
	growMu sync.Mutex // locking pages is slow, and would take a thread for each caller

	mu    sync.Mutex
	spare [len(stageClasses)][]*stage
	count [len(stageClasses)]int
}

// get returns a stage that is idle or that only s uses, or nil if there is none
// and no room for more. One stream never waits for another's stages.
func (p *stagePool) get(s *order.Stream, class int) (*stage, error) {
	idle := func(st *stage) bool { return st.last.Finished() }
	if st := p.take(class, idle); st != nil {
		return st, nil
	}
	// Nothing may have looked at the streams since they finished with these.
	isOurs := func(st *stage) bool { return st.last.SameStream(s.Last()) }
	var users []order.Point
	ours := 0
	p.mu.Lock()
	for _, st := range p.spare[class] {
		if !idle(st) && !slices.ContainsFunc(users, st.last.SameStream) {
			users = append(users, st.last)
		}
		if isOurs(st) {
			ours++
		}
	}
	p.mu.Unlock()
	for _, u := range users {
		if !u.SameStream(s.Last()) && u.Queueing() {
			continue
		}
		if err := u.CatchUp(); err != nil {
			return nil, err
		}
	}
	if st := p.take(class, idle); st != nil {
		return st, nil
	}
	// A busy stream may have half of the stages, and beyond that waits for its own.
	if ours < stageClasses[class].limit/2 {
		if st, err := p.grow(Of(s.Context()), class); st != nil || err != nil {
			return st, err
		}
	}
	return p.take(class, isOurs), nil
}

func (p *stagePool) take(class int, suits func(*stage) bool) *stage {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.spare[class], suits)
	if i < 0 {
		return nil
	}
	st := p.spare[class][i]
	p.spare[class] = slices.Delete(p.spare[class], i, i+1)
	return st
}

func (p *stagePool) grow(m *Store, class int) (*stage, error) {
	p.mu.Lock()
	room := p.count[class] < stageClasses[class].limit
	if room {
		p.count[class]++
	}
	p.mu.Unlock()
	if !room {
		return nil, nil
	}
	p.growMu.Lock()
	h, err := m.ownLocked(stageClasses[class].bytes, HostConfig{Align: minAlignment}, false)
	p.growMu.Unlock()
	if err == nil {
		return &stage{h: h}, nil
	}
	p.mu.Lock()
	p.count[class]--
	p.mu.Unlock()
	if errors.Is(err, backend.ErrOutOfMemory) {
		return nil, nil
	}
	return nil, err
}

func (p *stagePool) put(class int, st *stage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare[class] = append(p.spare[class], st)
}

// stagedCopy is a copy between Go memory and a view, whose pieces workers claim in turn.
type stagedCopy struct {
	s      *order.Stream
	host   []byte
	device View
	toHost bool
	pool   *stagePool
	class  int
}

// run makes the copy. A small one allocates nothing.
func (t stagedCopy) run() error {
	t.pool = &Of(t.s.Context()).stages
	for i, class := range stageClasses {
		if len(t.host) >= class.from {
			t.class = i
		}
	}
	if workers := min(len(t.host)/bytesPerWorker, maxCopyWorkers); workers > 1 {
		return t.share(min(workers, runtime.GOMAXPROCS(0)))
	}
	return t.work(new(atomic.Int64))
}

func (t stagedCopy) share(workers int) error {
	var (
		wg      sync.WaitGroup
		claimed atomic.Int64
	)
	errs := make([]error, workers)
	for i := 1; i < workers; i++ {
		wg.Go(func() { errs[i] = t.work(&claimed) })
	}
	errs[0] = t.work(&claimed)
	wg.Wait()
	return cmp.Or(errs...)
}

func (t *stagedCopy) work(claimed *atomic.Int64) error {
	if t.toHost {
		return t.download(claimed)
	}
	return t.upload(claimed)
}

// claim returns the next piece, which is empty at the end.
func (t *stagedCopy) claim(claimed *atomic.Int64) (off, n int) {
	if claimed.Load() >= int64(len(t.host)) { // which is cheaper than to add
		return 0, 0
	}
	size := stageClasses[t.class].bytes
	off = int(claimed.Add(int64(size))) - size
	return off, max(min(size, len(t.host)-off), 0)
}

// stage returns an idle stage, or nil if none can be had.
func (t *stagedCopy) stage() (*stage, error) {
	st, err := t.pool.get(t.s, t.class)
	if st != nil {
		if err := st.last.Await(); err != nil {
			t.pool.put(t.class, st)
			return nil, err
		}
	}
	return st, err
}

// move queues a copy to or from st.
func (t *stagedCopy) move(st *stage, dst, src View) error {
	piece := CopyOf(dst, src)
	p, err := piece.submit(t.s, 0)
	if p != (order.Point{}) {
		st.last = p
	}
	return err
}

func (t *stagedCopy) upload(claimed *atomic.Int64) error {
	dst, src := t.device, t.host
	for off, n := t.claim(claimed); n > 0; off, n = t.claim(claimed) {
		st, err := t.stage()
		switch {
		case err != nil:
		case st == nil:
			err = t.uploadUnstaged(dst.Part(off, n, n), src[off:off+n])
		default:
			if err = st.use(n, func(mem []byte) { copy(mem, src[off:]) }); err == nil {
				err = t.move(st, dst.Part(off, n, n), st.view(n))
			}
			t.pool.put(t.class, st)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *stagedCopy) uploadUnstaged(dst View, src []byte) error {
	for off := 0; off < len(src); off += backend.MaxWrite {
		n := min(backend.MaxWrite, len(src)-off)
		if err := write(t.s, dst.Part(off, n, n), src[off:off+n]); err != nil {
			return err
		}
	}
	return nil
}

func (t *stagedCopy) download(claimed *atomic.Int64) (err error) {
	dst, src := t.host, t.device
	type piece struct {
		st     *stage
		off, n int
	}
	moving := make([]piece, 0, stagesPerWorker)
	for {
		for err == nil && len(moving) < stagesPerWorker {
			off, n := t.claim(claimed)
			if n == 0 {
				break
			}
			var st *stage
			if st, err = t.stage(); st != nil {
				moving = append(moving, piece{st, off, n})
				err = t.move(st, st.view(n), src.Part(off, n, n))
			} else if err == nil {
				err = downloadUnstaged(t.s, dst[off:off+n], src.Part(off, n, n))
			}
		}
		if len(moving) == 0 {
			return err
		}
		p := moving[0]
		moving = slices.Delete(moving, 0, 1)
		if err == nil {
			err = p.st.last.Await()
		}
		if err == nil {
			err = p.st.use(p.n, func(mem []byte) { copy(dst[p.off:], mem) })
		}
		t.pool.put(t.class, p.st)
	}
}

// downloadUnstaged parks until the data is ready, since the read blocks a thread.
func downloadUnstaged(s *order.Stream, dst []byte, src View) error {
	accesses := []order.Access{src.Access(false)}
	ready, err := s.Note(0, accesses...)
	if err == nil {
		err = ready.Await()
	}
	if err != nil {
		return err
	}
	return s.Submit(accesses, func() error { return s.Backend().Read(dst, src.Addr()) })
}

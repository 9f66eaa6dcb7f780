package mesh

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"
)

// Config describes a rank.
type Config struct {
	Rank, Size int
	// Address is where rank 0 listens, with a host and a port.
	Address string
	Token   string
	CPU     bool
	// Timeout bounds [Mesh.Leave].
	Timeout time.Duration
}

const (
	// A caller that says nothing takes one of maxGreetings places for greetingTime.
	maxGreetings = 256
	greetingTime = 5 * time.Second

	entryBytes = 16 + 2 // an address and a port
)

// Join returns once all ranks have joined, or ctx has ended. A rank that fails
// tells those that it has reached.
func Join(ctx context.Context, cfg Config) (*Mesh, error) {
	m := &Mesh{cfg: cfg, links: make([]*link, cfg.Size)}
	m.life, m.cancel = context.WithCancelCause(context.Background())
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(m.life, func() { stop(m.Err()) })()

	var err error
	switch {
	case cfg.Size == 1:
	case cfg.Rank == 0:
		err = m.lead(ctx)
	default:
		err = m.follow(ctx)
	}
	if err != nil {
		_ = m.Abort(err) // which may know less than err does
		return nil, err
	}
	return m, nil
}

// lead admits the ranks, and then tells them where each listens.
func (m *Mesh) lead(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", m.cfg.Address)
	if err != nil {
		return err
	}
	table, err := m.admit(ctx, listener)
	for rank := 1; rank < m.cfg.Size && err == nil; rank++ {
		err = m.Send(rank, "joining", table)
	}
	return err
}

func (m *Mesh) tableBytes() int {
	if m.cfg.CPU {
		return m.cfg.Size * entryBytes
	}
	return 0
}

func (m *Mesh) follow(ctx context.Context) error {
	var listener net.Listener
	defer func() {
		if listener != nil {
			_ = listener.Close()
		}
	}()
	err := m.call(ctx, 0, m.cfg.Address, func(local netip.Addr) (port uint16, err error) {
		if !m.cfg.CPU {
			return 0, nil
		}
		if listener == nil {
			// It listens only where it reaches rank 0 from, so on loopback if that does.
			if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(local.Unmap(), 0).String()); err != nil {
				return 0, err
			}
		}
		return addrPort(listener.Addr()).Port(), nil
	})
	if err != nil {
		return err
	}
	table := make([]byte, m.tableBytes())
	stop := context.AfterFunc(ctx, func() { _ = m.Abort(fmt.Errorf("rank 0 still waits for other ranks: %w", context.Cause(ctx))) })
	err = m.Recv(0, "joining", table)
	if stop(); err != nil || !m.cfg.CPU {
		return err
	}
	for rank := 1; rank < m.cfg.Rank; rank++ {
		entry := table[rank*entryBytes:]
		at := netip.AddrPortFrom(netip.AddrFrom16([16]byte(entry)).Unmap(), binary.LittleEndian.Uint16(entry[16:]))
		if err := m.call(ctx, rank, at.String(), func(netip.Addr) (uint16, error) { return 0, nil }); err != nil {
			return err
		}
	}
	_, err = m.admit(ctx, listener)
	return err
}

func addrPort(a net.Addr) netip.AddrPort { return a.(*net.TCPAddr).AddrPort() }

// call links to a lower rank, which may not be listening yet.
func (m *Mesh) call(ctx context.Context, rank int, address string, listen func(local netip.Addr) (port uint16, err error)) error {
	var last error
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := m.callOnce(ctx, rank, address, listen)
		if err == nil {
			return nil
		}
		if cause := m.Err(); cause != nil {
			return cause
		}
		if _, refused := errors.AsType[verdict](err); refused || errors.Is(err, errStranger) {
			return fmt.Errorf("rank %d of %d can't join rank %d at %q: %w", m.cfg.Rank, m.cfg.Size, rank, address, err)
		}
		// A dial may see the deadline pass before ctx does.
		if deadline, ok := ctx.Deadline(); last == nil || ctx.Err() == nil && (!ok || time.Now().Before(deadline)) {
			last = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("rank %d did not answer at %q (%w): %w", rank, address, last, context.Cause(ctx))
		}
	}
}

func (m *Mesh) callOnce(ctx context.Context, rank int, address string, listen func(netip.Addr) (uint16, error)) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	h := hello{Rank: uint32(m.cfg.Rank), Size: uint32(m.cfg.Size), CPU: m.cfg.CPU}
	if h.Port, err = listen(addrPort(conn.LocalAddr()).Addr()); err == nil {
		err = (&talk{conn: conn, token: m.cfg.Token}).call(h)
	}
	if !stop() && err == nil {
		err = net.ErrClosed
	}
	if err == nil {
		err = m.add(rank, conn, func() error { return nil })
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}

// door is the state of one call of admit.
type door struct {
	mu      sync.Mutex
	table   []byte
	missing int
	refusal error // the latest
}

// admit takes a link from each higher rank, and closes the listener.
func (m *Mesh) admit(outer context.Context, listener net.Listener) (table []byte, err error) {
	d := &door{table: make([]byte, m.tableBytes()), missing: m.cfg.Size - 1 - m.cfg.Rank}
	ctx, shut := context.WithCancel(outer)
	defer shut()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	if d.missing == 0 {
		shut()
	}
	var greetings sync.WaitGroup
	places := make(chan struct{}, maxGreetings)
	for {
		var conn net.Conn
		if conn, err = listener.Accept(); err != nil {
			break
		}
		places <- struct{}{}
		greetings.Go(func() {
			defer func() { <-places }()
			from := addrPort(conn.RemoteAddr())
			if h, err := m.greet(ctx, conn); d.record(from, h, err) {
				shut()
			}
		})
	}
	if outer.Err() != nil {
		err = context.Cause(outer)
	}
	shut()
	greetings.Wait()
	if d.missing == 0 {
		return d.table, nil
	}
	if d.refusal != nil {
		return nil, fmt.Errorf("%s never joined (%s): %w", m.absent(), d.refusal.Error(), err)
	}
	return nil, fmt.Errorf("%s never joined: %w", m.absent(), err)
}

// record reports whether that caller was the last to be waited for. Only a verdict
// is a refusal: a rank that hears of an abort hangs up, and is not to blame for it.
func (d *door) record(from netip.AddrPort, h hello, err error) (full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, refused := errors.AsType[verdict](err); refused {
		d.refusal = fmt.Errorf("a caller from %v was turned away: %w", from.Addr(), err)
	}
	if err != nil {
		return false
	}
	if len(d.table) > 0 {
		entry, ip := d.table[h.Rank*entryBytes:], from.Addr().As16()
		binary.LittleEndian.PutUint16(entry[copy(entry, ip[:]):], h.Port)
	}
	d.missing--
	return d.missing == 0
}

// greet makes conn a link, or closes it.
func (m *Mesh) greet(ctx context.Context, conn net.Conn) (h hello, err error) {
	defer func() {
		if err != nil {
			_ = conn.Close()
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	t := &talk{conn: conn, token: m.cfg.Token}
	h, err = t.challenge()
	if !stop() {
		err = net.ErrClosed
	}
	if err != nil {
		return h, err
	}
	// The answer fits the socket's empty buffer, so it can't hold anything up.
	v := errRank
	switch {
	case h.Size != uint32(m.cfg.Size):
		v = errSize
	case h.CPU != m.cfg.CPU:
		v = errDevice
	case h.Rank <= uint32(m.cfg.Rank) || h.Rank >= h.Size:
	default:
		// If the job has ended, the caller gets no verdict: rank 0 tells it why.
		if err := m.add(int(h.Rank), conn, func() error { return say(t, welcome) }); !errors.Is(err, errRank) {
			return h, err
		}
	}
	_ = say(t, v)
	return h, fmt.Errorf("it is rank %d of %d, and %w", h.Rank, h.Size, v)
}

// absent names the higher ranks that have no link.
func (m *Mesh) absent() string {
	const most = 16
	var ranks []int
	for rank := m.cfg.Rank + 1; rank < m.cfg.Size; rank++ {
		if m.link(rank) == nil {
			ranks = append(ranks, rank)
		}
	}
	switch {
	case len(ranks) == 1:
		return fmt.Sprint("rank ", ranks[0])
	case len(ranks) > most:
		return fmt.Sprintf("ranks %v and %d more", ranks[:most], len(ranks)-most)
	}
	return fmt.Sprint("ranks ", ranks)
}

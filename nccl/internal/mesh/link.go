package mesh

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
)

// A frame travels as its kind, the length of its body in 4 bytes, and the body.
type frame struct {
	kind byte
	body []byte
}

const (
	kindLabel = iota + 1 // starts a message
	kindData
	kindAbort // has the reason
	kindLeave
)

const (
	maxText = 512
	maxData = 256 << 10
	// inboxFrames bounds what a link reads ahead of its receiver.
	inboxFrames = 16
	// farewell bounds the wait to tell a rank of the end, or to hear its reason.
	farewell = 250 * time.Millisecond
)

// remoteError is another rank's reason to abort.
type remoteError string

func (e remoteError) Error() string { return string(e) }

type link struct {
	m    *Mesh
	rank int
	conn net.Conn

	inbox chan frame
	left  atomic.Bool
	ended chan struct{} // closed when nothing more will be read

	mu       sync.Mutex
	writeErr error // after which the peer may have part of a frame
}

func newLink(m *Mesh, rank int, conn net.Conn) *link {
	l := &link{m: m, rank: rank, conn: conn, inbox: make(chan frame, inboxFrames), ended: make(chan struct{})}
	go func() {
		defer close(l.ended)
		if err := l.read(); err != nil {
			_ = m.Abort(err)
			return
		}
		l.left.Store(true)
		close(l.inbox)
	}()
	return l
}

// read returns nil if the peer leaves in good order.
func (l *link) read() error {
	r := bufio.NewReader(l.conn)
	for {
		var head [5]byte
		if _, err := io.ReadFull(r, head[:]); err != nil {
			return l.broken(err)
		}
		kind, n := head[0], binary.LittleEndian.Uint32(head[1:])
		if kind < kindLabel || kind > kindLeave || n > maxData || n > maxText && kind != kindData {
			return fmt.Errorf("rank %d sent a frame of kind %d with %d bytes, which no rank would", l.rank, kind, n)
		}
		body := make([]byte, n)
		if _, err := io.ReadFull(r, body); err != nil {
			return l.broken(err)
		}
		switch kind {
		case kindLeave:
			return nil
		case kindAbort:
			return remoteError(printable(string(body)))
		}
		select {
		case l.inbox <- frame{kind, body}:
		case <-l.m.Done():
			return l.m.Err()
		}
	}
}

// broken is for a read that failed. A peer that learns of an abort in mid-handshake
// hangs up without a word, so the reason is given time to come by another link. If
// the peer has died, rank 0 says so at once.
func (l *link) broken(err error) error {
	if l.rank != 0 && l.m.cfg.Rank != 0 {
		select {
		case <-l.m.Done():
		case <-time.After(farewell):
		}
	}
	return l.lost(err)
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

func (l *link) lost(err error) error { return fmt.Errorf("lost rank %d: %w", l.rank, err) }

func (l *link) gone() error {
	return fmt.Errorf("rank %d has closed its communicator, and is still needed", l.rank)
}

func (l *link) next(kind byte) ([]byte, error) {
	select {
	case f, ok := <-l.inbox:
		if !ok {
			return nil, l.gone()
		}
		if f.kind != kind {
			return nil, fmt.Errorf("rank %d sent a message that is not as long as its label says", l.rank)
		}
		return f.body, nil
	case <-l.m.Done():
		return nil, l.m.Err()
	}
}

func (l *link) write(f frame) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A message is refused at its start, since its receiver may leave on the last byte.
	if f.kind == kindLabel && l.left.Load() {
		return l.gone()
	}
	if l.writeErr == nil {
		parts := net.Buffers{binary.LittleEndian.AppendUint32([]byte{f.kind}, uint32(len(f.body))), f.body}
		_, l.writeErr = parts.WriteTo(l.conn)
	}
	return l.writeErr
}

// explain is for a write that failed. A peer says why before it hangs up, and the
// reader is given time to abort with that.
func (l *link) explain(err error) error {
	select {
	case <-l.ended:
	case <-time.After(farewell):
	}
	if l.left.Load() {
		return l.gone()
	}
	return l.lost(err)
}

// close has no error: a peer that misses the last frame sees the link break. To
// leave, it waits for room behind the data that the peer has yet to take.
func (l *link) close(last frame) {
	patience := farewell
	if last.kind == kindLeave {
		patience = l.m.cfg.Timeout
	}
	_ = l.conn.SetWriteDeadline(time.Now().Add(patience))
	_ = l.write(last)
	_ = l.conn.Close()
}

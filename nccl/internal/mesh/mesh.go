// Package mesh joins the ranks of a job over TCP, and keeps them joined. Its links
// tell every rank when one fails, and carry the CPU device's data.
//
// Every rank has a link to rank 0, and on the CPU device to every other rank too. A
// link starts with a handshake in which each end proves that it has the job's
// token. What follows is neither encrypted nor signed.
package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
)

// ErrLeft is the cause of a mesh that ended by [Mesh.Leave].
var ErrLeft = errors.New("this rank has left")

// Mesh is one rank's links.
type Mesh struct {
	cfg    Config
	life   context.Context
	cancel context.CancelCauseFunc
	ending sync.Once

	mu    sync.Mutex
	links []*link // by rank
}

// Done is closed when any rank fails, or this one leaves.
func (m *Mesh) Done() <-chan struct{} { return m.life.Done() }

// Err says why Done is closed, and is nil until then.
func (m *Mesh) Err() error { return context.Cause(m.life) }

// Abort ends the job on every rank, unless it has ended here, and returns Err.
func (m *Mesh) Abort(cause error) error {
	text := fmt.Sprintf("rank %d: %v", m.cfg.Rank, cause)
	if passed, ok := errors.AsType[remoteError](cause); ok {
		text = string(passed)
	}
	m.end(cause, frame{kindAbort, []byte(text[:min(len(text), maxText)])})
	return m.Err()
}

// Leave ends this rank's part. The others go on, until they need it.
func (m *Mesh) Leave() { m.end(ErrLeft, frame{kind: kindLeave}) }

func (m *Mesh) end(cause error, last frame) {
	m.ending.Do(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.cancel(cause)
		var closing sync.WaitGroup
		for _, l := range m.links {
			if l != nil {
				closing.Go(func() { l.close(last) })
			}
		}
		closing.Wait()
	})
}

// add calls greet and makes conn the link to a rank. It returns errRank if there is one.
func (m *Mesh) add(rank int, conn net.Conn, greet func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.Err(); err != nil {
		return err
	}
	if m.links[rank] != nil {
		return errRank
	}
	if err := greet(); err != nil {
		return err
	}
	m.links[rank] = newLink(m, rank, conn)
	return nil
}

func (m *Mesh) link(rank int) *link {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.links[rank]
}

// Send sends a message, whose label says what it is for. One goroutine at a time
// may send to a rank. An error aborts the job.
func (m *Mesh) Send(to int, label string, data []byte) error {
	l := m.link(to)
	err := l.write(frame{kindLabel, []byte(label)})
	for len(data) > 0 && err == nil {
		n := min(len(data), maxData)
		err, data = l.write(frame{kindData, data[:n]}), data[n:]
	}
	if err != nil {
		return m.Abort(l.explain(err))
	}
	return nil
}

// Recv fills dst from a rank's next message, which must have that label. One
// goroutine at a time may receive from a rank. An error aborts the job.
func (m *Mesh) Recv(from int, label string, dst []byte) error {
	l := m.link(from)
	got, err := l.next(kindLabel)
	if err == nil && string(got) != label {
		err = fmt.Errorf("rank %d is at %q, and rank %d at %q", from, got, m.cfg.Rank, label)
	}
	for len(dst) > 0 && err == nil {
		if got, err = l.next(kindData); len(got) > len(dst) {
			err = fmt.Errorf("rank %d sent too much for %q", from, label)
		}
		dst = dst[copy(dst, got):]
	}
	if err != nil {
		return m.Abort(err)
	}
	return nil
}

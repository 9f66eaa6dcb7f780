package nccl

import (
	"errors"
	"time"

	"github.com/weft-gpu/weft/nccl/internal/mesh"
)

const (
	pollInterval = 100 * time.Millisecond
	// clocks is how often in a timeout the work in flight gets a clock of its own.
	// That covers graphs' replays too, of which nothing here is told.
	clocks = 10
)

// startClock aborts the communicator if it is not stopped in time.
func (c *Comm) startClock() *time.Timer {
	return time.AfterFunc(c.timeout, func() { c.Abort(overdue("waiting for other ranks", c.timeout)) })
}

// watch looks for failures until the mesh ends, and then releases the engine.
func (c *Comm) watch() {
	poll, clock := time.NewTicker(pollInterval), time.NewTicker(max(c.timeout/clocks, time.Millisecond))
	defer poll.Stop()
	defer clock.Stop()
	for c.mesh.Err() == nil {
		select {
		case <-c.mesh.Done():
		case <-poll.C:
			c.abortOn(c.engine.poll())
		case <-clock.C:
			go func() {
				defer c.startClock().Stop()
				c.abortOn(c.object.Await())
			}()
		}
	}
	_ = c.aborted() // the streams must know before their work ends, with rubbish for results
	c.release()
}

func (c *Comm) release() {
	defer close(c.ended)
	if errors.Is(c.mesh.Err(), mesh.ErrLeft) {
		c.endErr = c.engine.close()
	} else {
		c.endErr = c.engine.abort()
	}
}

func (c *Comm) abortOn(err error) {
	if err != nil {
		c.Abort(err)
	}
}

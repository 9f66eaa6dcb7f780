package ptxsim

import (
	"context"
	"math/rand/v2"
	"slices"
)

// A grid is a launch that is running.
type grid struct {
	Launch
	module *Module
	entry  *function
	random *rand.Rand
	steps  int64

	// clusters is the grid's shape in clusters. Those from next up to end have not started.
	clusters  [3]int
	next, end int
	resident  []*cluster

	params *region
	// regions has the global memory that has been touched, and recent what some
	// instructions touched last.
	regions []*region
	recent  [256]*region
	// recentLocals does the same with indices into a thread's locals.
	recentLocals [256]int

	freeFrames   map[*function][]*frame
	freeClusters []*cluster
	scratch      [maxBlockThreads]*thread
}

// A cluster is the blocks that start together: one, unless the launch says otherwise.
type cluster struct {
	position [3]int
	blocks   []*block
	// live counts its threads, and arrived those that have come to its barrier in this phase.
	live, arrived, phase int
}

type block struct {
	grid     *grid
	cluster  *cluster
	position [3]int
	rank     int

	threads []thread
	warps   []warp
	// order has the warps as they were last run.
	order    []*warp
	shared   []*region
	barriers [namedBarriers + maxBlockThreads/groupThreads]barrier
	// phased has the barriers in shared memory, by address.
	phased map[uint64]*phasedBarrier
	// live counts its threads, and waiting those at a barrier.
	live, waiting int
}

const (
	// After patience rounds in which threads polled and no cluster ended, another one
	// starts, in case they wait for it. No more than residentThreads run at once.
	patience        = 64
	residentThreads = 16 << 10
	// maxPolls bounds the atomic operations and volatile loads of one turn.
	maxPolls = 8
)

func (g *grid) run(ctx context.Context) error {
	clusterThreads := volume(g.Cluster) * volume(g.Block)
	for waited := 0; g.next < g.end || len(g.resident) > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if g.Skip != nil && g.next < g.end && g.Skip() {
			g.end = g.next
		}
		crowded := len(g.resident)*clusterThreads >= residentThreads
		for g.next < g.end && (g.Cooperative || len(g.resident) == 0 || waited >= patience && !crowded) {
			g.startCluster()
			waited = 0
		}
		if g.round() {
			waited++
		}
		g.resident = slices.DeleteFunc(g.resident, func(c *cluster) bool {
			if c.live == 0 {
				g.freeClusters, waited = append(g.freeClusters, c), 0
			}
			return c.live == 0
		})
	}
	return nil
}

// round gives each resident warp a turn, and reports whether a thread cut its turn short.
func (g *grid) round() (polled bool) {
	shuffle(g.random, g.resident)
	for _, c := range g.resident {
		before := g.steps
		shuffle(g.random, c.blocks)
		for _, b := range c.blocks {
			shuffle(g.random, b.order)
			for _, w := range b.order {
				polled = g.runWarp(w) || polled
			}
		}
		if g.steps == before {
			c.trapDeadlock()
		}
	}
	return polled
}

func shuffle[T any](random *rand.Rand, s []T) {
	random.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
}

// runWarp runs lanes until each has yielded, or waits for something outside the warp.
func (g *grid) runWarp(w *warp) (polled bool) {
	for t := range w.lanes(w.live) {
		if t.state == yielded {
			t.state = ready
		}
		t.steps, t.polls = 0, 1+g.random.IntN(maxPolls)
	}
	for ran := true; ran || w.converge(); {
		ran = false
		// An odd stride visits each lane once.
		random := g.random.Uint32()
		for i, stride := random>>8, random|1; i < random>>8+warpSize; i++ {
			lane := i * stride % warpSize
			if w.live>>lane&1 != 0 && w.threads[lane].state == ready {
				t := &w.threads[lane]
				g.runThread(t)
				ran, polled = true, polled || t.polls <= 0 || t.steps > turnSteps
			}
		}
	}
	return polled
}

func (g *grid) runThread(t *thread) {
	if t.frame == nil {
		t.enter(g.entry)
	}
	before := t.steps
	for t.state == ready {
		t.interpret()
	}
	if g.steps += int64(t.steps - before); g.MaxSteps != 0 && g.steps > g.MaxSteps && t.state != exited {
		t.frame.pc++ // name the instruction that it would go on with
		t.trap(TooLong, "the launch has not ended after %d instructions", g.steps)
	}
}

func (g *grid) startCluster() {
	var c *cluster
	if n := len(g.freeClusters); n > 0 {
		c, g.freeClusters = g.freeClusters[n-1], g.freeClusters[:n-1]
	} else {
		c = new(cluster)
		for rank := range volume(g.Cluster) {
			c.blocks = append(c.blocks, g.newBlock(c, rank))
		}
	}
	*c = cluster{position: position(g.next, g.clusters), blocks: c.blocks, live: len(c.blocks) * volume(g.Block)}
	for _, b := range c.blocks {
		b.start()
	}
	g.next++
	g.resident = append(g.resident, c)
}

func (g *grid) newBlock(c *cluster, rank int) *block {
	b := &block{grid: g, cluster: c, rank: rank, threads: make([]thread, volume(g.Block))}
	b.shared = make([]*region, len(g.module.variables[shared]))
	for threads := range slices.Chunk(b.threads, warpSize) {
		b.warps = append(b.warps, warp{threads: threads})
	}
	for i := range b.warps {
		b.order = append(b.order, &b.warps[i])
	}
	return b
}

func (b *block) start() {
	g := b.grid
	for i, within := range position(b.rank, g.Cluster) {
		b.position[i] = b.cluster.position[i]*g.Cluster[i] + within
	}
	b.live, b.phased = len(b.threads), nil
	for i := range b.threads {
		t := &b.threads[i]
		*t = thread{grid: g, block: b, warp: &b.warps[i/warpSize], index: i, stack: stackTop, locals: t.locals}
		t.warp.live |= 1 << t.lane()
	}
	for _, r := range b.shared {
		if r != nil {
			r.forget(0, len(r.data))
		}
	}
}

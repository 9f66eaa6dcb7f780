package main

import (
	"cmp"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
)

const replayFigure, replayKernels = "replay-100", 100

// replayTable has the host's time to replay a graph of small kernels, beside its
// time to launch them.
func (r report) replayTable(ctx *cuda.Context) table {
	replay, launches, err := timeReplay(ctx)
	f := r.pair(replayFigure, replay, launches, "ns")
	f.err = err
	return table{title: "Graphs", rival: "Launches", figures: []figure{f}}
}

func timeReplay(ctx *cuda.Context) (replay, launches float64, err error) {
	d, err := newHostData(ctx, 1)
	if err != nil {
		return 0, 0, err
	}
	queue := func(s *cuda.Stream) (err error) {
		d := d
		d.streams[0] = s
		for n := 0; n < replayKernels && err == nil; n++ {
			err = d.launch(0)
		}
		return err
	}
	launches, launchErr := hostCall{batches: 51, calls: 1, call: func(d *hostData) error { return queue(d.s) }}.time(&d)
	g, err := graph.Capture(ctx, queue)
	if err != nil {
		return 0, 0, cmp.Or(launchErr, err)
	}
	defer g.Close()
	x, err := g.Instantiate()
	if err != nil {
		return 0, 0, err
	}
	defer x.Close()
	replay, err = hostCall{batches: 51, calls: 1, call: func(d *hostData) error { return x.Launch(d.s) }}.time(&d)
	return replay, launches, cmp.Or(launchErr, err)
}

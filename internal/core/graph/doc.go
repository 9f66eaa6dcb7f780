// Package graph records operations, and replays them as one.
//
//	g, err := graph.New(c)
//	_, err = g.Capture(nil, func(s *order.Stream) error { return k.Launch(s, &shape, &args) })
//	x, err := g.Instantiate()
//	err = x.Launch(c.Stream())
//
// A [Graph] is a list of order.Op values, from a captured stream (capture.go) or added by
// hand. To instantiate it, an outline orders them (outline.go, edges.go), a script writes
// them out as a device's steps (script.go), and a program gives those to the device
// (program.go). An [Exec] has one of each, and changes them as little as an update allows.
// A conditional or loop node holds an outline for each of its arms (branch.go).
package graph

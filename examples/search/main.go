// Search is an HTTP service for exact nearest-neighbour search. It serves the
// vectors of a .fvecs or .npy file, or else a million random ones.
//
//	go run ./examples/search -dim 3
//	curl -d '{"queries": [[0.1, 0.2, 0.3]], "k": 2}' http://127.0.0.1:8080/search
//
// The answer has a list for each query, nearest first, of positions in the data
// and squared Euclidean distances. An interrupt stops the service once its
// requests are answered, and a second one at once. It has no authentication,
// so think before giving -listen another address than loopback.
//
// A .npy file may hold floats or integers, in either order of axes. The search is
// in float32, so a component which that can't hold is an error without -round.
//
// With -bench it serves nothing, and reports queries a second beside the same
// search in plain Go on all cores.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/examples/internal/progress"
)

type config struct {
	path, listen string
	n, dim       int
	round        bool
	bench        time.Duration
}

func (c config) load(device cuda.Device, bars io.Writer) (vectors, error) {
	memory := min(device.Memory(), cuda.CPU().Memory())
	if device.IsCPU() {
		memory /= 2 // the data and the index share it
	}
	if c.path != "" {
		return readVectors(c.path, memory, c.round, bars)
	}
	data, err := newVectors(c.n, c.dim, memory)
	if err == nil {
		data.randomize(1, bars)
	}
	return data, err
}

func run(w, bars io.Writer, c config, opts ...cuda.Option) (err error) {
	device, err := cuda.Open(opts...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Close()) }()
	data, err := c.load(device.Device(), bars)
	if err != nil {
		return err
	}
	x, err := newIndex(device, data, bars)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%v holds %d vectors of %d components\n", device.Device(), x.n, x.dim)
	if c.bench > 0 {
		return bench(context.Background(), w, bars, x, data, c.bench)
	}

	l, err := net.Listen("tcp", c.listen)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process
	fmt.Fprintf(w, "POST to http://%v/search\n", l.Addr())
	return serve(ctx, l, x.handler())
}

func main() {
	log.SetFlags(0)
	var c config
	flag.StringVar(&c.path, "data", "", "a .fvecs or .npy `file` of vectors (default: random ones)")
	flag.BoolVar(&c.round, "round", false, "round the file's components to float32, in place of refusing those that it can't hold")
	flag.IntVar(&c.n, "n", 1_000_000, "the number of random vectors")
	flag.IntVar(&c.dim, "dim", 128, "the components of each random vector")
	flag.StringVar(&c.listen, "listen", "127.0.0.1:8080", "the `address` to serve")
	flag.DurationVar(&c.bench, "bench", 0, "in place of serving, take four timings of this `length`, such as 1s")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: name a file with -data", flag.Arg(0))
	}
	if err := run(os.Stdout, progress.Terminal(), c); err != nil {
		log.Fatal(err)
	}
}

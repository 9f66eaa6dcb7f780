// Tensors times package tensor's operations beside those of CuPy and PyTorch, in one run, and
// compares their results. It needs a GPU, and a python3 that has both.
//
//	go run ./bench/tensors [-run regexp] [-weft-only]
//
// Each call makes a new result, and frees the last. A time is the median of several rounds of
// calls that end with one wait, so for a small operation it is what the call costs the host.
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/tensor"
)

//go:embed peers.py
var peers string

// figure is a time in microseconds, and a checksum of the result.
type figure struct{ micros, checksum float64 }

func main() {
	log.SetFlags(0)
	filter := regexp.MustCompile("")
	flag.TextVar(filter, "run", filter, "time only the operations whose names match `regexp`")
	alone := flag.Bool("weft-only", false, "leave out the peers, and so the ratios")
	flag.Parse()
	chosen := slices.DeleteFunc(operations(), func(op operation) bool { return !filter.MatchString(op.name) })
	ours, err := timeOurs(chosen)
	var theirs [][2]figure
	if err == nil && !*alone {
		theirs, err = timePeers(chosen)
	}
	if err == nil {
		err = report(chosen, ours, theirs)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func timeOurs(chosen []operation) (figures []figure, err error) {
	ctx, err := cuda.Open()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, ctx.Close()) }()
	s := ctx.Stream()
	s.StopOnError(true)
	// The values are those of peers.py: below 1, and exact in any float.
	const most = 1 << 26
	values := make([]float32, 2*most)
	for i := range values {
		values[i] = float32(uint32(i)*2654435761>>24) / 256
	}
	all, _ := cuda.Upload(s, values)
	for _, op := range chosen {
		n := 1
		for _, length := range op.shape {
			n *= length
		}
		figures = append(figures, op.time(s, tensor.Of(all.Slice(0, n), op.shape...), tensor.Of(all.Slice(most, most+n), op.shape...)))
	}
	return figures, s.Sync()
}

// timed returns what times f, whose operands are converted to T beforehand. Errors stick to the stream.
func timed[T, U tensor.Element](f func(x, y tensor.Tensor[T]) tensor.Expr[U]) func(*cuda.Stream, matrix, matrix) figure {
	return func(s *cuda.Stream, a, b matrix) figure {
		x, _ := tensor.Convert[T](tensor.Mul(a, 100)).Eval(s)
		y, _ := tensor.Convert[T](tensor.Mul(b, 100)).Eval(s)
		defer func() { _ = s.Fail(errors.Join(x.Close(), y.Close())) }()
		round := func(calls int) float64 {
			_ = s.Sync()
			start := time.Now()
			for range calls {
				result, _ := f(x, y).Eval(s)
				_ = s.Fail(result.Close())
			}
			_ = s.Sync()
			return time.Since(start).Seconds() * 1e6 / float64(calls)
		}
		round(2)
		calls, rounds := min(max(int(5000/round(5)), 3), 1000), make([]float64, 7)
		for i := range rounds {
			rounds[i] = round(calls)
		}
		slices.Sort(rounds)
		// A weight for each index along the last axis shows a result in the wrong order.
		result := f(x, y)
		weights := make([]float64, append([]int{1}, result.Shape()...)[len(result.Shape())])
		for i := range weights {
			weights[i] = float64(i%7 + 1)
		}
		w, _ := tensor.Upload(s, weights)
		checksum, _ := tensor.Sum(tensor.Mul(tensor.Convert[float64](result), w)).Value(s)
		return figure{rounds[len(rounds)/2], checksum}
	}
}

func timePeers(chosen []operation) ([][2]figure, error) {
	var list strings.Builder
	for _, op := range chosen {
		fmt.Fprintf(&list, "%s\t%s\t%s\t%s\n", strings.Trim(fmt.Sprint(op.shape), "[]"), op.dtype, op.cupy, op.torch)
	}
	python := exec.Command("python3", "-c", peers)
	python.Stdin, python.Stderr = strings.NewReader(list.String()), os.Stderr
	out, err := python.Output()
	figures, lines := make([][2]figure, len(chosen)), strings.NewReader(string(out))
	for i := 0; i < len(figures) && err == nil; i++ {
		f := &figures[i]
		_, err = fmt.Fscanln(lines, &f[0].micros, &f[0].checksum, &f[1].micros, &f[1].checksum)
	}
	if err != nil {
		return nil, fmt.Errorf("peers.py: %w", err)
	}
	return figures, nil
}

func report(chosen []operation, ours []figure, theirs [][2]figure) (err error) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "operation\tshape\tWeft, µs\tCuPy\tPyTorch\tratio to the faster")
	ratios := map[bool][]float64{}
	for i, op := range chosen {
		fmt.Fprintf(w, "%s\t%v\t%.1f", op.name, op.shape, ours[i].micros)
		if theirs != nil {
			ratio := ours[i].micros / min(theirs[i][0].micros, theirs[i][1].micros)
			ratios[op.typical] = append(ratios[op.typical], ratio)
			fmt.Fprintf(w, "\t%.1f\t%.1f\t%.2f", theirs[i][0].micros, theirs[i][1].micros, ratio)
			if want := theirs[i][1].checksum; !(math.Abs(ours[i].checksum-want) <= 1e-4*math.Abs(want)) {
				err = errors.Join(err, fmt.Errorf("%s: the checksum is %v, and PyTorch's %v", op.name, ours[i].checksum, want))
			}
		}
		fmt.Fprintln(w)
	}
	err = errors.Join(err, w.Flush())
	for _, typical := range []bool{true, false} {
		if list, logs := ratios[typical], 0.0; len(list) > 0 {
			for _, ratio := range list {
				logs += math.Log(ratio)
			}
			group := map[bool]string{true: "typical", false: "further"}[typical]
			fmt.Printf("%d %s operations: geometric mean %.2f, worst %.2f\n", len(list), group, math.Exp(logs/float64(len(list))), slices.Max(list))
		}
	}
	return err
}

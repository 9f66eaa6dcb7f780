// Package vartest has kernels that read package-level variables which the host sets.
package vartest

import (
	_ "embed"
	"errors"
	"flag"
	"io"
	"math"
	"sync"
	"unicode"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/compiler/langtest/vartest/settings.v1"
)

//go:embed text.txt
var text string

//go:embed text.txt
var blob []byte

var (
	flags   = flag.NewFlagSet("vartest", flag.ContinueOnError)
	workers = flags.Int("workers", 2, "")
	name    = "warp"
	// tested is only written by a test.
	tested = 1
	decay  = [...]float64{math.Exp(-1), math.Exp(-2)}
	small  = [...]int{1, 2, 3}

	gain, setGain = box(1)
)

func box(v int) (get func() int, set func(int)) {
	get = func() int { return v }
	set = func(w int) { v = w }
	return get, set
}

func init() { setGain(4) }

type shape interface{ area() int }

type square struct{ side int }

type rectangle struct{ w, h int }

func (s square) area() int     { return s.side * s.side }
func (r *rectangle) area() int { return r.w * r.h }

type node struct {
	value int
	next  *node
}

// Config has fields that no kernel could have, and one of each kind that it can.
var Config = struct {
	mu      sync.Mutex
	names   map[string]int
	logf    func(string)
	Steps   [2]func(int) int
	Shape   shape
	Ring    *node
	All     []int32
	Tail    []int32
	Labels  []string
	Failure error
	Value   any
}{
	names: map[string]int{}, logf: func(string) {},
	Steps: [2]func(int) int{
		negate,
		scaled(3),
	},
	Shape: square{2}, Ring: &node{value: 1}, Value: int16(4),
}

func negate(v int) int { return -v }

func scaled(by int) func(int) int {
	return func(v int) int { return by * v }
}

func (r rectangle) stretch(v int) int { return v*r.w + r.h }

// reconfigure changes each field.
func reconfigure() {
	Config.mu.Lock()
	defer Config.mu.Unlock()
	Config.names["runs"]++
	Config.logf("reconfigured")
	Config.Steps = [2]func(int) int{scaled(5), rectangle{2, 7}.stretch}
	Config.Shape = &rectangle{3, 5}
	Config.Ring.next = &node{2, Config.Ring}
	Config.All = []int32{1, 2, 3, 4}
	Config.Tail = Config.All[2:]
	Config.Labels = []string{"warp", "", "weft"}
	Config.Failure = errors.New("frayed")
	Config.Value = square{6}
}

func boolean(b bool) int {
	if b {
		return 1
	}
	return 0
}

// observation is all that a thread reads, given a 1 that no pass can see.
type observation [24]int

func read(one int) (o observation) {
	o[0], o[1], o[2] = len(text)*1000+int(text[one]), int(blob[one]), len(name)*1000+int(name[one])
	o[3], o[4], o[5], o[6] = *workers, tested, gain(), int(math.Float64bits(decay[one]))
	o[7], o[8], o[9] = settings.Table[one-1], settings.Sum(one), small[one]
	o[10], o[11], o[12] = Config.Steps[one-1](9), Config.Steps[one](9), Config.Shape.area()
	for p, n := Config.Ring, 0; p != nil && n < 5; p, n = p.next, n+1 {
		o[13] = 10*o[13] + p.value
	}
	if len(Config.Tail) > 0 {
		o[14], o[15] = int(Config.Tail[one]), boolean(&Config.Tail[0] == &Config.All[2])
	}
	for _, label := range Config.Labels {
		for _, r := range label {
			o[16] = 31*o[16] + int(r)
		}
	}
	if Config.Failure != nil {
		o[17], o[18] = len(Config.Failure.Error()), boolean(Config.Failure == io.EOF) //nolint:errorlint // The identity is under test.
	}
	switch v := Config.Value.(type) {
	case int16:
		o[19] = int(v)
	case shape:
		o[19] = v.area()
	}
	o[20] = boolean(unicode.IsUpper(rune('Ω' * one)))
	return o
}

//weft:kernel
func observe(_ gpu.Thread, one int, out []observation) { out[0] = read(one) }

// Step is set from outside.
var Step = 0

//weft:kernel
func record(_ gpu.Thread, delay int, out []int) {
	sum := 0
	for i := range delay {
		sum += i ^ sum>>3
	}
	out[0], out[1] = sum, Step
}

//weft:kernel
func constants(_ gpu.Thread, out []int) { out[0] = small[len(out)] }

// Scratch may be written by overwrite.
var Scratch = []int{1, 2}

//weft:kernel
func overwrite(_ gpu.Thread, out []int) {
	to := out
	if out[0] == 1 {
		to = Scratch
	}
	to[0] = 7
}

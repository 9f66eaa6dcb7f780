package main

import (
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// smallSizes leave the last block part empty wherever a kernel allows that.
var smallSizes = sizes{n: 10007, side: 96, gemm: 256, bodies: 512, options: 1001, rows: 101, items: 1003, blocks: 3, small: true}

func eachBenchmark(t *testing.T, test func(*testing.T, benchmark)) {
	for _, g := range kernelGroups {
		for _, b := range g.benchmarks {
			t.Run(b.name, func(t *testing.T) { test(t, b) })
		}
	}
}

// checked runs b, and holds its checksum, if it has one, to that of reference on the CPU device.
func checked(t *testing.T, ctx *cuda.Context, b, reference benchmark) error {
	return b.verify(ctx, smallSizes, func(got trial) error {
		if got.checksum == nil {
			return nil
		}
		return reference.verify(devicetest.Open(t, cuda.CPU()), smallSizes, func(want trial) error {
			if !got.checksum().agrees(want.checksum()) {
				return fmt.Errorf("wrong result: got %s, want %s", got.checksum(), want.checksum())
			}
			return nil
		})
	})
}

func TestKernelsMatchPlainGo(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		eachBenchmark(t, func(t *testing.T, b benchmark) {
			if err := checked(t, ctx, b, b); err != nil {
				t.Error(err)
			}
		})
	})
}

func TestChecksNoticeAKernelThatDidNotRun(t *testing.T) {
	ctx := devicetest.Open(t, cuda.CPU())
	eachBenchmark(t, func(t *testing.T, b benchmark) {
		idle := benchmark{setup: func(f *fixture) trial {
			idle := b.setup(f)
			idle.launch, idle.prepare = func() error { return nil }, nil
			return idle
		}}
		if err := checked(t, ctx, idle, b); err == nil || !strings.Contains(err.Error(), "wrong result") {
			t.Errorf("got %v", err)
		}
	})
}

func TestEachFigureIsMeasuredAndHasATwin(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		groups, calls, programs := choose(regexp.MustCompile("^triad|^host/"), true)
		for i := range calls {
			calls[i].batches, calls[i].calls = 1, min(calls[i].calls, 10)
		}
		var source []byte
		for _, program := range programs {
			text, _ := rivalSources.ReadFile(program)
			source = append(source, text...)
		}
		measured := 0
		for _, tab := range append(measureHost(ctx, calls, 1<<16), groups[0].measure(ctx, smallSizes), groups[1].measure(ctx, smallSizes)) {
			for _, f := range tab.figures {
				// The programs build the names of the copies with printf.
				stem := regexp.MustCompile(`(load-).*`).ReplaceAllString(strings.Replace(f.twin, "kernel/", `timeKernel("`, 1), "$1%")
				if f.err != nil || f.value < 0 || !strings.Contains(string(source), stem) {
					t.Errorf("got %+v", f)
				}
				measured++
			}
		}
		if measured != len(calls)+2 {
			t.Errorf("got %d figures", measured)
		}
	})
}

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
		return
	}
	testenv.MainWithoutGen(m)
}

func TestStartIsTimedToARightResult(t *testing.T) {
	self, _ := os.Executable()
	if ms, err := timeStart(self, childVariable+"=start", "GORACE=atexit_sleep_ms=0"); err != nil || ms <= 0 {
		t.Errorf("got %v, %v", ms, err)
	}
}

func TestReportGivesRatiosAndTheirMean(t *testing.T) {
	const printed = "# A card\nkernel/triad 1.0 ms\nkernel/b 0.5 ms\nhost/c 90 GB/s\nnumba/triad 8 ms\nhost/c 10 GB/s\nhost/c 2 GB/s\n"
	r := report{heading: "A <card>", tables: []table{
		{mean: true, figures: []figure{{"triad", "kernel/triad", 2, "ms", nil, ""}, {"b", "kernel/b", 4, "ms", nil, ""}}},
		{figures: []figure{{"c", "host/c", 20, "GB/s", nil, ""}}},
	}}
	twins := samples{}
	if err := parseFigures(printed, twins, nil); err != nil {
		t.Fatal(err)
	}
	r.twins = twins.medians()
	r.tables = append(r.tables, r.peers())
	text := func() string {
		var b strings.Builder
		r.write(&b)
		return strings.Join(strings.Fields(b.String()), " ")
	}
	for _, want := range []string{
		"| triad | 2.0000 | 1.0000 | ms | 2.00 | | b | 4.0000 | 0.5000 | ms | 8.00 | | geometric mean | | | | 4.000 |",
		"| c | 20.00 | 10.00 | GB/s | 2.00 |",
		"| numba/triad | 2.0000 | 8.0000 | ms | 0.25 |",
	} {
		if !strings.Contains(text(), want) {
			t.Errorf("no %q in %s", want, text())
		}
	}

	var svg struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal(r.chart(), &svg); err != nil || !strings.HasPrefix(svg.Text[0], r.heading) || svg.Text[slices.Index(svg.Text, "c")+1] != "0.50" {
		t.Errorf("the chart says %q, %v", svg.Text, err)
	}

	r.tables[0].figures[1].err = errors.New("wrong")
	if got := text(); !strings.Contains(got, "| b | failed | 0.5000 | ms | |") || strings.Contains(got, "mean") || r.err() == nil {
		t.Errorf("with a failure, got %s", got)
	}
	if err := parseFigures("line 12: cudaMalloc: code 2\n", twins, map[string]checksum{}); err == nil {
		t.Error("an error message passed for a figure")
	}
}

func TestRunIsComparedWithAnEarlierOne(t *testing.T) {
	run := func(ms float64, sums ...checksum) report {
		tab := table{}
		for i, sum := range sums {
			tab.figures = append(tab.figures, figure{name: fmt.Sprint("k", i), value: ms, unit: "ms", checksum: sum})
		}
		return report{heading: "A card", tables: []table{tab}}
	}
	r := run(3, "", "#0a", "1.0000001e+03", "#0b", "1.00001e+03", "NaN", "#0c")
	if err := r.against(string(run(2, "", "#0a", "1e+03", "#0a", "1e+03", "NaN", "").times())); err != nil {
		t.Fatal(err)
	}
	for i, f := range r.tables[0].figures {
		if ratio, ok := r.ratio(f); ratio != 1.5 || ok != (i < 3) {
			t.Errorf("got the ratio %v for %+v", ratio, f)
		}
	}
}

func TestOneBadTwinLeavesTheOtherRatios(t *testing.T) {
	text, err := suiteOutput(furtherProgram, func(args ...string) ([]byte, error) {
		if len(args) == 0 || args[0] == "^atax$" {
			return nil, errors.New("an illegal address")
		}
		return fmt.Appendln(nil, strings.Trim(args[0], "^$"), "2.0 #0a"), nil
	})
	if err == nil || !strings.Contains(err.Error(), "atax: an illegal address") {
		t.Errorf("got %v", err)
	}
	twins, checksums := samples{}, map[string]checksum{}
	if err := parseFigures(string(text), twins, checksums); err != nil {
		t.Fatal(err)
	}
	ours := func(name string, sum checksum) figure {
		return figure{name: name, twin: "kernel/" + name, value: 3, checksum: sum}
	}
	figures := []figure{ours("pathfinder", "#0a"), ours("atax", "#0a"), ours("forest", "#0b"), ours("bitonic", "#0a")}
	r := report{twins: twins.medians(), tables: []table{{figures: figures}}}
	r.compareChecksums(checksums)
	for i, want := range []bool{true, false, false, true} {
		if ratio, ok := r.ratio(figures[i]); ok != want || ok && ratio != 1.5 {
			t.Errorf("got the ratio %v for %+v", ratio, figures[i])
		}
	}
	if err := r.err(); err == nil || !strings.Contains(err.Error(), "forest: wrong result") {
		t.Errorf("got %v", err)
	}
}

func TestRoundsGiveTheMedianAndKeepAFailure(t *testing.T) {
	wrong := errors.New("wrong")
	round := func(value float64, err error) []table {
		return []table{{figures: []figure{{value: value}, {err: err}}}}
	}
	got := medianTables([][]table{round(9, nil), round(1, wrong), round(4, nil)})[0].figures
	if got[0].value != 4 || got[0].err != nil || !errors.Is(got[1].err, wrong) {
		t.Errorf("got %+v", got)
	}
}

func TestSummaryCoversWholeSets(t *testing.T) {
	r := report{twins: map[string]float64{}}
	for _, g := range kernelGroups {
		var tab table
		for _, b := range g.benchmarks {
			ms := map[string]float64{"spmv": 1 << 15, "bvh": 1 << 20, "forest": 1 << 10, "stab": 1 << 10, "triad-each": 1 << 30, "algo/sort": 1 << 30}[b.name]
			tab.figures = append(tab.figures, r.pair(b.name, max(ms, 1), 1, "ms"))
		}
		r.tables = append(r.tables, tab)
	}
	has := func(line string) bool {
		var b strings.Builder
		r.write(&b)
		return strings.Contains(strings.Join(strings.Fields(b.String()), " "), line)
	}
	const fifteen = "| The fifteen | 15 | 2.000 | 32768.00, spmv |"
	if !has(fifteen) || !has("| The unseen ten | 10 | 2.000 | 1024.00, stab |") || !has("| All kernel pairs | 55 | 2.000 | 1048576.00, bvh |") {
		t.Error("a line is missing or wrong")
	}
	delete(r.twins, "hotspot")
	if !has(fifteen) || has("All kernel pairs") {
		t.Error("a missing twin must remove the lines that cover it, and no other")
	}
}

func TestReplayIsTimedBesideLaunches(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		r := report{twins: map[string]float64{}}
		f := r.replayTable(ctx).figures[0]
		if _, ok := r.ratio(f); !ok {
			t.Errorf("got %+v", f)
		}
	})
}

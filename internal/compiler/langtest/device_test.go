package langtest

import (
	"errors"
	"os"
	"os/exec"
	"path"
	"reflect"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/core/launch"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

var launchers = map[string]any{
	"numbers": launchNumbers, "values": launchValues, "sequences": launchSequences, "control": launchControl,
	"functions": launchFunctions, "tables": launchTables, "名前": launch名前, "regressions": launchRegressions,
	"sorting": launchSorting, "library": launchLibrary, "complexMath": launchComplexMath,
	"panics": launchPanics, "printing": launchPrinting, "callCUDA": launchCallCUDA,
	"runningSum": launchRunningSum, "squareTwice": launchSquareTwice, "reinterpreting": launchReinterpreting,
	"crossingAccesses": launchCrossingAccesses, "counters": launchCounters, "ordering": launchOrdering,
	"negations": launchNegations, "shiftedIndex": launchShiftedIndex, "extendedToFloat": launchExtendedToFloat, "sharedRows": launchSharedRows, "binNegated": launchBinNegated,
	"columnHashes": launchColumnHashes, "walks": launchWalks, "mapping": launchMapping, "recovering": launchRecovering, "unrecovered": launchUnrecovered, "loadedTiles": launchLoadedTiles,
	"temporaries": launchTemporaries, "lists": launchLists, "growing": launchGrowing, "runaway": launchRunaway,
	"churning": launchChurning, "holding": launchHolding, "relaying": launchRelaying, "unrolled": launchUnrolled, "apart": launchApart,
	"wrappedErrors": launchWrappedErrors,
}

// deviceTarget runs kernels through their generated launchers.
type deviceTarget struct {
	*cuda.Context
	mode abi.HeapMode
}

func eachDeviceTarget(t *testing.T, test func(*testing.T, *deviceTarget)) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { test(t, &deviceTarget{Context: ctx}) }, cuda.WithHeapSize(64<<20))
}

func (d *deviceTarget) compiled() bool { return !d.Device().IsCPU() }

func (d *deviceTarget) withHeap(t *testing.T, heap heapConfig) target {
	var opts []cuda.Option
	if heap.bytes > 0 {
		opts = append(opts, cuda.WithHeapSize(heap.bytes))
	}
	return &deviceTarget{devicetest.Open(t, d.Device(), opts...), heap.mode}
}

// transfer has the slices of one launch, by the address of their Go originals.
type transfer struct {
	slices    map[any]any
	downloads []func() error
}

// upload returns the view as a cuda.Slice.
func (v view[T]) upload(t *testing.T, s *cuda.Stream, tr *transfer) any {
	if tr.slices[&v.all[0]] == nil {
		d := must(cuda.Upload(s, v.all))(t)
		tr.slices[&v.all[0]] = d
		tr.downloads = append(tr.downloads, func() error { return errors.Join(d.Download(s, v.all), d.Close()) })
	}
	return tr.slices[&v.all[0]].(cuda.Slice[T]).Slice(v.lo, v.hi)
}

func (d *deviceTarget) run(t *testing.T, kernel string, blocks, threads int, args ...any) (r result) {
	t.Helper()
	s, tr := d.Stream(), &transfer{slices: map[any]any{}}
	in := []reflect.Value{reflect.ValueOf(s), reflect.ValueOf(cuda.Blocks(gpu.Dim{X: blocks}, gpu.Dim{X: threads}))}
	for _, arg := range args {
		if v, ok := arg.(interface {
			upload(*testing.T, *cuda.Stream, *transfer) any
		}); ok {
			arg = v.upload(t, s, tr)
		}
		in = append(in, reflect.ValueOf(arg))
	}
	if d.compiled() {
		succeed(t, launch.SetHeapMode((*order.Stream)(s), abi.Counting|d.mode))
	}
	if err := reflect.ValueOf(launchers[kernel]).Call(in)[0]; !err.IsNil() {
		t.Fatal(err)
	}

	err := s.Sync()
	if p, ok := errors.AsType[*cuda.PanicError](err); ok {
		r.panicked = &failed{path.Base(p.File), p.Line, p.Message}
	} else {
		succeed(t, err)
	}
	for _, download := range tr.downloads {
		if err := download(); r.panicked == nil { // a panic spoils the slices
			succeed(t, err)
		}
	}
	if d.compiled() {
		stats := must(s.HeapStats())(t)
		r.allocs, r.frees = uint64(stats.Allocs), uint64(stats.Frees)
		if stats.BytesInUse != 0 {
			t.Errorf("%s kept %d bytes of the heap", kernel, stats.BytesInUse)
		}
	}
	return r
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		succeed(t, err)
		return v
	}
}

const childVariable = "LANGTEST_CHILD"

func isChild() bool { return os.Getenv(childVariable) != "" }

// inChild runs the top-level test again, in a new process and on one device.
func inChild(t *testing.T, d cuda.Device) (stdout, stderr string) {
	t.Helper()
	name, _, _ := strings.Cut(t.Name(), "/")
	var out, errs strings.Builder
	cmd := exec.Command(must(os.Executable())(t), "-test.run=^"+name+"$")
	cmd.Env = append(os.Environ(), childVariable+"=1", "WEFT_DEVICE="+devicetest.Name(d))
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v\n%s%s", err, &out, &errs)
	}
	return out.String(), errs.String()
}

package langtest

import (
	"flag"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/hostrun"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	"github.com/weft-gpu/weft/internal/snapshot"
	"github.com/weft-gpu/weft/internal/testenv"
)

// target is somewhere that the package's kernels run.
type target interface {
	// run launches a kernel on a row of blocks. Arguments are ints and views.
	run(t *testing.T, kernel string, blocks, threads int, args ...any) result
	// compiled reports whether generated code runs, and not the Go function.
	compiled() bool
}

// result is what a launch did, besides changing its arguments.
type result struct {
	panicked      *failed
	allocs, frees uint64
}

// failed is a panic. Its file is a base name.
type failed struct {
	file    string
	line    int
	message string
}

// view is a slice argument: all[lo:hi]. Views of one slice overlap on the
// target too.
type view[T any] struct {
	all    []T
	lo, hi int
}

func whole[T any](s []T) view[T] { return view[T]{s, 0, len(s)} }

// raw is sound because the elements of arguments hold no pointers.
func (v view[T]) raw() (all []byte, arg hostrun.Arg) {
	size := int(unsafe.Sizeof(v.all[0]))
	all = unsafe.Slice((*byte)(unsafe.Pointer(&v.all[0])), len(v.all)*size)
	return all, hostrun.Arg{Offset: v.lo * size, Len: v.hi - v.lo, ElemBytes: size}
}

func eachTarget(t *testing.T, test func(*testing.T, target)) {
	eachHostTarget(t, func(t *testing.T, h *hostTarget) { test(t, h) })
	eachDeviceTarget(t, func(t *testing.T, d *deviceTarget) { test(t, d) })
}

// mustRun is for launches that shouldn't panic.
func mustRun(t *testing.T, on target, kernel string, blocks, threads int, args ...any) result {
	t.Helper()
	r := on.run(t, kernel, blocks, threads, args...)
	if r.panicked != nil {
		t.Fatalf("%s panicked: %+v", kernel, *r.panicked)
	}
	if r.allocs != r.frees {
		t.Errorf("%s made %d allocations and %d frees", kernel, r.allocs, r.frees)
	}
	return r
}

// hostBuild is the package, compiled afresh and built by g++ on first use.
type hostBuild struct {
	config compiler.Config

	once    sync.Once
	program *hostrun.Program
	kernels map[string]*abi.Kernel
	err     error
}

var (
	plainBuild     = &hostBuild{config: compiler.Config{Verify: true, NoOptimize: true}}
	optimisedBuild = &hostBuild{config: compiler.Config{Verify: true}}
	// buildDir outlives each test, since they share the builds.
	buildDir string
)

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "langtest"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
	for _, b := range []*hostBuild{plainBuild, optimisedBuild} {
		if b.program != nil {
			b.program.Close()
		}
	}
}

func (b *hostBuild) build(pkg loadtest.Package) error {
	unit, err := pkg.Compile(b.config)
	if err != nil {
		return err
	}
	b.kernels = map[string]*abi.Kernel{}
	for i, spec := range unit.Specs {
		b.kernels[spec.Fn.Name()] = &unit.Output.Kernels[i].Kernel
	}
	dir, err := os.MkdirTemp(buildDir, "")
	if err != nil {
		return err
	}
	b.program, err = hostrun.Build(dir, unit.Output.Source)
	return err
}

// hostTarget runs generated code on this processor.
type hostTarget struct {
	*hostBuild
	// fast takes a kernel's fast entry where the launch allows it.
	fast bool
	// last has what the last launch printed.
	last *hostrun.Result
}

var all = flag.Bool("all", false, "also run the code that is generated with the passes off")

func eachHostTarget(t *testing.T, test func(*testing.T, *hostTarget)) {
	for _, c := range []struct {
		name string
		hostTarget
	}{
		{"host-plain", hostTarget{hostBuild: plainBuild}},
		{"host-optimised", hostTarget{hostBuild: optimisedBuild}},
		{"host-fast", hostTarget{hostBuild: optimisedBuild, fast: true}},
	} {
		if c.hostBuild == plainBuild && !*all {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() {
				t.Skip("g++ takes long")
			}
			testenv.Go(t)
			hostrun.Require(t)
			pkg := loadtest.Dir(t, ".")
			if c.once.Do(func() { c.err = c.build(pkg) }); c.err != nil {
				t.Fatal(c.err)
			}
			test(t, &c.hostTarget)
		})
	}
}

func (h *hostTarget) compiled() bool { return true }

// hostVariables are those that the package's kernels take from the host.
var hostVariables = map[string]unsafe.Pointer{
	"YCbCrModel": unsafe.Pointer(&color.YCbCrModel), "NULL": unsafe.Pointer(&NULL), "primes": unsafe.Pointer(&primes),
	"laterOn": unsafe.Pointer(&laterOn), "ring": unsafe.Pointer(&ring), "crcTable": unsafe.Pointer(&crcTable),
}

func imageFor(t *testing.T, k *abi.Kernel) func(uint64) []byte {
	if k.Image == "" {
		return nil
	}
	carried := *k
	carried.Variables = slices.DeleteFunc(slices.Clone(k.Variables), func(v abi.Variable) bool { return v.Kind == abi.Baked })
	var addresses []unsafe.Pointer
	for _, v := range carried.Variables {
		if addresses = append(addresses, hostVariables[v.Name]); hostVariables[v.Name] == nil {
			t.Fatalf("%s is not baked in", v.Name)
		}
	}
	_, image, err := snapshot.Take(&carried, addresses)
	succeed(t, err)
	return image.At
}

func (h *hostTarget) run(t *testing.T, kernel string, blocks, threads int, args ...any) result {
	t.Helper()
	l := &hostrun.Launch{Kernel: h.kernels[kernel], Grid: [3]int{blocks, 1, 1}, Block: [3]int{threads, 1, 1}}
	offsets := map[*byte]int{}
	for _, arg := range args {
		if n, ok := arg.(int); ok {
			l.Args = append(l.Args, hostrun.Int(n))
			continue
		}
		all, slice := arg.(interface{ raw() ([]byte, hostrun.Arg) }).raw()
		if _, ok := offsets[&all[0]]; !ok {
			offsets[&all[0]] = len(offsets) << 28
			l.Memory = append(l.Memory, hostrun.Segment{Offset: offsets[&all[0]], Data: all})
		}
		slice.Offset += offsets[&all[0]]
		l.Args = append(l.Args, slice)
	}
	l.Image = imageFor(t, l.Kernel)
	l.Fast = h.fast && l.FastAllowed()

	var err error
	if h.last, err = h.program.Run(l); err != nil {
		t.Fatal(err)
	}
	if h.last.Leaked {
		t.Errorf("%s kept pages of the heap", kernel)
	}
	r := result{allocs: h.last.Allocs, frees: h.last.Frees}
	if p := h.last.Panic; p != nil {
		r.panicked = &failed{filepath.Base(p.File), p.Line, p.Message}
	}
	return r
}

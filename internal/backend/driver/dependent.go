package driver

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// A GPU may start a kernel before the one ahead of it has ended: a programmatic dependent
// launch. That is asked for only where the kernel's first instruction waits for that end.

// waitsFirst reports whether the module that was picked for a kernel has that instruction.
func waitsFirst(k *abi.Kernel, module string) bool {
	return k.Uses&abi.Dependent != 0 && strings.Contains(module, "griddepcontrol.wait")
}

// isDependent is false for a cooperative launch, whose blocks need the room all at once.
func (f *Function) isDependent(g *backend.Grid) bool { return f.dependent && !g.Cooperative }

func isDependentStep(s *backend.Step) bool {
	return s.Kind == backend.LaunchStep && s.Function.(*Function).isDependent(&s.Launch.Grid)
}

// takesProgrammaticEdge reports whether a step's one edge can be programmatic. Those are between
// kernels, from CUDA 12.3, and are not promised for the body of a conditional node.
func takesProgrammaticEdge(steps []backend.Step, s *backend.Step) bool {
	if !isDependentStep(s) || len(s.After) != 1 || s.Within != (backend.Arm{}) {
		return false
	}
	ahead := &steps[s.After[0]]
	return ahead.Kind == backend.LaunchStep && !ahead.Launch.Cooperative && cu.Has("cuGraphAddDependencies_v2")
}

// addDependent adds step i, for which takesProgrammaticEdge holds.
func (g *Graph) addDependent(i int, s *backend.Step) error {
	if err := g.add(&g.nodes[i], g.Raw, nil, s); err != nil {
		return err
	}
	g.dependent[i] = true
	edge := &cu.CUgraphEdgeData{From_port: cu.CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, Type: uint8(cu.CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)}
	return g.c.Call("cuGraphAddDependencies", func() error {
		return cu.GraphAddDependencies_v2(g.Raw, &g.nodes[s.After[0]], &g.nodes[i], edge, 1)
	})
}

var errWouldNotWait = fmt.Errorf("the node starts early, and its new kernel wouldn't wait: %w", errors.ErrUnsupported)

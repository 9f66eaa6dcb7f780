package ptx

import "github.com/weft-gpu/weft/internal/abi"

// DependentArch is the first target on which a kernel can start before the one ahead has ended.
const DependentArch = 90

// dependentStart comes first in each entry of such a kernel, or straight after its prefetches, so no thread
// reads, writes or exits before the wait. Only then does it let the next kernel start, so that at most one waits.
var dependentStart = []string{"griddepcontrol.wait;", "griddepcontrol.launch_dependents;"}

func isDependent(k *abi.Kernel, t Target) bool {
	return k.Uses&abi.Dependent != 0 && t.Arch >= DependentArch
}

package ptx

import "github.com/weft-gpu/weft/internal/abi"

// DependentArch is the first target on which a kernel can start before the one ahead has ended.
const DependentArch = 90

// dependentStart comes first in each entry of such a kernel, so no thread reads, writes or exits
// before the wait. Only then does it let the next kernel start, so that at most one waits.
const dependentStart = "\tgriddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;\n"

func isDependent(k *abi.Kernel, t Target) bool {
	return k.Uses&abi.Dependent != 0 && t.Arch >= DependentArch
}

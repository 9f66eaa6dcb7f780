//go:build weft_loop

// Like settle_kernel.go, this file is in no program. Its PTX is in zloop.ptx.

package gpuhost

import "github.com/weft-gpu/weft/gpu"

// decide says whether a loop runs another round. Its parameters are those of decideParams.
//
//weft:kernel block=32 unchecked
func decide(t gpu.Thread, again, condition []bool, reports []report, hostFault []uint32) {
	failed := len(hostFault) > 0 && gpu.AtomicLoad(&hostFault[0]) != 0
	for i := t.Local().X; i < len(reports); i += decideThreads {
		failed = gpu.AtomicLoad(&reports[i].status.Failed) != 0 || failed
	}
	if failed = t.SyncAny(failed); t.Local().X == 0 {
		again[0] = condition[0] && !failed
	}
}

//go:build weft_settle

// This file is in no program. A launcher for it would import package cuda, which imports
// this one, so scripts/generate writes only its PTX, to zsettle.ptx.

package gpuhost

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
)

// settle ends a replay. Its parameters are those of settleParams.
//
//weft:kernel block=64 unchecked
func settle(t gpu.Thread, reports []report, replays []uint64, tickets []ticket, rings []abi.Faults) {
	// Clear each report that has a fault, and find the earliest step among them.
	first := gpu.Shared[uint64](t)
	if t.Local().X == 0 {
		*first = math.MaxUint64
	}
	t.Sync()
	for i := t.Local().X; i < len(reports); i += settleThreads {
		if r := &reports[i]; r.status.Failed != 0 {
			gpu.AtomicMin(first, r.faults.Ring[0].ID)
			r.status.Failed, r.faults.Written = 0, 0
		}
	}
	t.Sync()
	if t.Local().X != 0 {
		return
	}
	if *first == math.MaxUint64 {
		gpu.AtomicAdd(&replays[0], 1) // which, unlike a load, needn't be waited for
		return
	}
	ticket := &tickets[replays[0]%backend.MaxReplays]
	replays[0]++
	fault := &reports[*first>>kernelBits%(1<<reportBits)].faults.Ring[0]
	pass(fault, gpu.AtomicLoad(&ticket.id)|*first%(1<<kernelBits), &rings[gpu.AtomicLoad(&ticket.ring)])
}

// pass adds a fault to a stream's ring, under a new ID.
func pass(fault *abi.Fault, id uint64, to *abi.Faults) {
	written := gpu.AtomicLoad(&to.Written)
	if written-gpu.AtomicLoad(&to.Taken) >= abi.FaultRing {
		gpu.AtomicStore(&to.Dropped, id)
		return
	}
	place := &to.Ring[written%abi.FaultRing]
	*place = *fault
	place.ID = id
	gpu.FenceSystem()
	gpu.AtomicStore(&to.Written, written+1)
}

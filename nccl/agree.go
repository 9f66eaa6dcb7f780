package nccl

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// agree returns once this rank's group has the same collectives as rank 0's, and
// aborts the mesh if it hasn't. NCCL would hang, or give rubbish with no error.
// Only what matches rank 0 is ever queued, so no rank need wait for a verdict on the others.
func (e *gpuEngine) agree(ops []Op) error {
	label := collectivesLabel(ops)
	if label == "" {
		return nil
	}
	first, end := 0, 1
	if e.rank == 0 {
		first, end = 1, e.size
	}
	for _, exchange := range []func(int, string, []byte) error{e.mesh.Send, e.mesh.Recv} {
		for rank := first; rank < end; rank++ {
			if err := exchange(rank, label, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// collectivesLabel is empty for a group that has only messages.
func collectivesLabel(ops []Op) string {
	const longest = 200 // so that an abort's reason has room for two
	var labels []string
	for i := range ops {
		if op := &ops[i]; op.kind != send && op.kind != recv {
			labels = append(labels, op.label())
		}
	}
	all := strings.Join(labels, ", ")
	if len(all) > longest {
		return fmt.Sprintf("%s and %d more, with the hash %.8x", labels[0], len(labels)-1, sha256.Sum256([]byte(all)))
	}
	return all
}

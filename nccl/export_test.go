package nccl

import "slices"

// Agree does a GPU rank's part in the check of a group, and calls nothing in NCCL.
func (c *Comm) Agree(group ...Op) error {
	group = slices.Clone(group)
	for i := range group {
		if op := &group[i]; op.kind == reduce { // Only its root's dst counts.
			op.dst = op.src
		}
	}
	return c.engine.(*gpuEngine).agree(group)
}

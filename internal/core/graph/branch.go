package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// choice is the order.Work of an IfOp or a WhileOp. It never changes.
type choice struct {
	backend.Branch
	test order.Access // the read of the condition
	arms []*outline
}

// CheckCondition refuses a view that is not one bool.
func CheckCondition(condition memory.View) error {
	if n := condition.Len(); n != 1 {
		return fmt.Errorf("the condition has %d elements, and must have one", n)
	}
	return nil
}

// BranchOp describes an IfOp or a WhileOp within a graph of c. The arms are taken as they
// are now: the one for a true condition, and for an IfOp perhaps the other.
func BranchOp(c *order.Context, kind order.OpKind, condition memory.View, arms ...*Graph) (*order.Op, error) {
	if err := CheckCondition(condition); err != nil {
		return nil, err
	}
	work := &choice{Branch: backend.Branch{Condition: condition.Addr(), Loop: kind == order.WhileOp}, test: condition.Access(false)}
	work.test.Name = "condition"
	op := &order.Op{Kind: kind, Accesses: []order.Access{work.test}, Work: work}
	for _, g := range arms {
		child, err := g.ChildOp(c)
		if err == nil {
			arm := child.Work.(*outline)
			work.arms, err = append(work.arms, arm), arm.checkBody()
			op.Hold(c, child.Accesses)
			child.Release()
		}
		if err != nil {
			op.Release()
			return nil, err
		}
	}
	return op, nil
}

// checkBody refuses what a GPU can't do by itself, on every device.
func (o *outline) checkBody() error {
	for _, n := range o.nodes {
		what := ""
		switch work := n.op.Work.(type) {
		case *outline:
			if err := work.checkBody(); err != nil {
				return err
			}
		case *order.HostCall:
			if !work.Lent {
				what = "call a host function"
			}
		case order.Callback:
			what = "call AfterFunc"
		case order.EventUse:
			what = "record or wait for an event"
		}
		if what != "" {
			return fmt.Errorf("the body of a conditional or loop node can't %s: %w", what, errors.ErrUnsupported)
		}
	}
	return nil
}

// AppendSteps appends none, as for an outline. See scriptWriter.addChoice.
func (*choice) AppendSteps(steps []backend.Step) []backend.Step { return steps }

// eachAccess is as for an outline. An arm may not run, so its writes may leave bytes as
// they were, and what the second reads is input whatever the first writes.
func (c *choice) eachAccess(yield func([]order.Access) bool) bool {
	return yield(c.inputs()) && !slices.ContainsFunc(c.arms, func(arm *outline) bool {
		return !arm.eachAccess(func(accesses []order.Access) bool {
			accesses = slices.Clone(accesses)
			for i := range accesses {
				if a := &accesses[i]; a.Write && a.Effect == order.Replaces {
					a.Effect = order.Overwrites
				}
			}
			return yield(accesses)
		})
	})
}

// inputs returns the read of the condition, and the second arm's reads of resources that
// the first writes.
func (c *choice) inputs() []order.Access {
	inputs := []order.Access{c.test}
	if len(c.arms) < 2 {
		return inputs
	}
	written := map[*order.Resource]bool{}
	for _, a := range c.arms[0].accesses {
		written[a.Handle.Resource()] = written[a.Handle.Resource()] || a.Write
	}
	c.arms[1].eachAccess(func(accesses []order.Access) bool {
		for _, a := range accesses {
			if written[a.Handle.Resource()] && (!a.Write || a.Effect == order.Updates) {
				a.Write, inputs = false, append(inputs, a)
			}
		}
		return true
	})
	return inputs
}

// addChoice returns the step at which op ends.
func (w *scriptWriter) addChoice(op *order.Op, c *choice, after []int) int {
	at, outer := w.add(step{backend.Step{Kind: backend.BranchStep, Branch: c.Branch}, op}, after), w.arm
	for i, arm := range c.arms {
		w.arm = backend.ArmsOf(at)[i]
		w.addOutline(arm, none)
	}
	w.arm = outer
	return at
}

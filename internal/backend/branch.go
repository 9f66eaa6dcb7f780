package backend

// Branch is what a BranchStep does. It reads a bool, and runs its first arm if that is
// true, or else its second. The steps of an arm are later in the list, and name it in
// their Within. They neither call the host nor use events, unless Traits.ForeignCodeRuns.
type Branch struct {
	// Condition is the bool's address.
	Condition uint64
	// Loop makes it read the bool again after the first arm, until that is false or the
	// step's Failed says so. A loop has no second arm.
	Loop bool
}

// Arm is a part of a graph, whose steps wait only for each other. The zero Arm is the
// steps that no branch has.
type Arm struct {
	after  int // one more than the index of the branch
	second bool
}

// ArmsOf returns the arms of the BranchStep with an index.
func ArmsOf(branch int) [2]Arm { return [2]Arm{{branch + 1, false}, {branch + 1, true}} }

// Moved returns the arm as it is once each step has another index.
func (a Arm) Moved(to func(int) int) Arm {
	if a.after > 0 {
		a.after = to(a.after-1) + 1
	}
	return a
}

// Ends returns the steps of each arm that no other follows. An empty arm has none.
func Ends(steps []Step) map[Arm][]int {
	followed := make([]bool, len(steps))
	for i := range steps {
		for _, earlier := range steps[i].After {
			followed[earlier] = true
		}
	}
	ends := map[Arm][]int{}
	for i := range steps {
		if arm := steps[i].Within; !followed[i] {
			ends[arm] = append(ends[arm], i)
		}
	}
	return ends
}

package backend

// Turns lets only a few goroutines at a time make one kind of call to a driver.
// Go gives a thread to each call that waits long for the driver's lock, and keeps
// it for good. A nil Turns lets all through.
type Turns chan struct{}

// NewTurns returns Turns of which none is taken.
func NewTurns() Turns {
	const few = 4
	return make(Turns, few)
}

// Take waits for a turn, without a thread.
func (t Turns) Take() {
	if t != nil {
		t <- struct{}{}
	}
}

// End ends a turn.
func (t Turns) End() {
	if t != nil {
		<-t
	}
}

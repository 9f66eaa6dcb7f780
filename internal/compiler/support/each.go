package support

// Each is Thread.Each for thread number first of step threads.
func Each(first, step, n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := first; i < n; i += step {
			startEach(i)
			more := yield(i)
			endEach()
			if !more {
				return
			}
		}
	}
}

// The compiler turns calls of these into the ops Each and EndEach.
func startEach(int) {}
func endEach()      {}

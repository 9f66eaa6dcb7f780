// Package timing measures work on a device's own clock, and picks the fastest of several
// ways to do it.
//
//	r, err := timing.Measure(s, func() error { return LaunchSaxpy(s, cuda.Fill(), a, x, y) })
//	fmt.Println(r.Median)
//
// A launch returns before its kernel has run, and the first one loads the kernel, so the
// host's clock around a call says little. Here the work first runs untimed. Each timed run then
// starts on an idle stream, between two events.
//
// The work is a function that queues operations on the stream. It must join any other stream
// that it uses, and be fit to run many times: see [WithSetup].
package timing

package backend

// Simulator opens a simulated GPU. Package simdev sets it, and only tests link that,
// so in any other program it is nil and there is no such device.
var Simulator func() Context

// SimulatedArch is the compute capability of the simulated GPU.
const SimulatedArch = 90

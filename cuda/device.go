package cuda

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/cpudev"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/nvrtc"
	"github.com/weft-gpu/weft/sys/cu"
)

// DriverVersion returns the newest CUDA version that the driver supports.
func DriverVersion() (nvrtc.Release, error) {
	v, err := driver.Version()
	return release(v), fail("driver version", err)
}

// SetLogger logs each later call into NVIDIA's libraries, from any package, with its
// arguments and result, at [slog.LevelDebug]. A Go kernel's launch on a GPU adds the variant that it took,
// and the condition that kept it from a faster one. With nil, logging stops. WEFT_TRACE=1
// starts a program with logging to standard error.
func SetLogger(l *slog.Logger) { ffi.SetLogger(l) }

// Device is a GPU or the CPU. Devices can be compared, and the zero Device is
// the CPU.
type Device struct {
	isGPU   bool
	ordinal int
	gpu     driver.Device
	// simulated marks the GPU that only Weft's tests have. It has no driver, so isGPU is false.
	simulated bool
}

// CPU returns the CPU device, which runs Go kernels on goroutines.
func CPU() Device { return Device{} }

// Devices lists the GPUs. The list is empty if there is no driver, and a driver
// that is present but broken is an error.
func Devices() ([]Device, error) {
	devices, _, err := listDevices()
	return devices, fail("list devices", err)
}

func listDevices() (devices []Device, absent, err error) {
	n, absent, err := driver.Count()
	for i := 0; i < n && err == nil; i++ {
		var d Device
		d, err = deviceAt(i)
		devices = append(devices, d)
	}
	if err != nil {
		return nil, nil, err
	}
	return devices, absent, nil
}

func deviceAt(ordinal int) (Device, error) {
	d, err := driver.DeviceAt(ordinal)
	return Device{isGPU: true, ordinal: ordinal, gpu: d}, err
}

// FindDevice returns the device that a name stands for. It takes what
// WEFT_DEVICE does: "cpu", "gpu" for the first GPU, an ordinal, a UUID such as
// "GPU-8932f937-d72c-4106-c12f-20bd9faed9f6" or as much of its start as only one
// GPU has, or a PCI bus id such as "0000:3b:00.0".
func FindDevice(name string) (Device, error) {
	d, err := findDevice(name)
	return d, fail("find device", err)
}

func findDevice(name string) (Device, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	ordinal, notNumber := strconv.Atoi(name)
	// nvidia-smi gives a partition's UUID another prefix.
	uuid := strings.TrimPrefix(strings.TrimPrefix(name, "gpu-"), "mig-")
	isUUID, isBus := uuid != "" && (uuid != name || strings.Count(name, "-") >= 4), strings.Contains(name, ":")
	switch {
	case name == "cpu":
		return CPU(), nil
	case name == "sim" && backend.Simulator != nil:
		return Device{simulated: true, gpu: driver.Device{Name: "simulated GPU", Arch: backend.SimulatedArch}}, nil
	case notNumber != nil && name != "gpu" && !isUUID && !isBus:
		return Device{}, fmt.Errorf("%q is not cpu, gpu, an ordinal, a UUID or a PCI bus id", name)
	}
	n, absent, err := driver.Count()
	switch {
	case err != nil:
		return Device{}, err
	case absent != nil:
		return Device{}, fmt.Errorf("%w: %w", ErrNoDevice, absent)
	case isUUID:
		return deviceWithUUID("GPU-" + uuid)
	case isBus:
		return matchDevice("is at "+name, func(p Properties) bool { return busID(p.PCIBusID) == busID(name) })
	case ordinal < 0 || ordinal >= n:
		return Device{}, fmt.Errorf("%w: ordinal %d is not below the count of %d", ErrNoDevice, ordinal, n)
	}
	return deviceAt(ordinal)
}

// deviceWithUUID takes the start of a UUID, as CUDA_VISIBLE_DEVICES does.
func deviceWithUUID(start string) (Device, error) {
	found, err := matchDevices("has the UUID "+start, func(p Properties) bool { return strings.HasPrefix(p.UUID, start) })
	if err == nil && len(found) > 1 {
		err = fmt.Errorf("the UUIDs of %v all start with %s: give more of it", found, start)
	}
	if err != nil {
		return Device{}, err
	}
	return found[0], nil
}

// busID removes what tools differ on: case, and the width of the domain.
func busID(id string) string {
	if strings.Count(id, ":") == 1 {
		id = ":" + id
	}
	return strings.TrimLeft(strings.ToLower(id), "0")
}

func matchDevice(want string, match func(Properties) bool) (Device, error) {
	found, err := matchDevices(want, match)
	if err != nil {
		return Device{}, err
	}
	return found[0], nil
}

// matchDevices returns at least one GPU, or an error.
func matchDevices(want string, match func(Properties) bool) (found []Device, _ error) {
	devices, absent, err := listDevices()
	if err != nil {
		return nil, err
	}
	if absent != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoDevice, absent)
	}
	for _, d := range devices {
		if p, err := d.properties(); err != nil {
			return nil, err
		} else if match(p) {
			found = append(found, d)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%w: none of %v %s", ErrNoDevice, devices, want)
	}
	return found, nil
}

// IsCPU reports whether d is the CPU device.
func (d Device) IsCPU() bool { return !d.isGPU && !d.simulated }

// Ordinal is the GPU's index in [Devices], or -1 for the CPU.
func (d Device) Ordinal() int {
	if !d.isGPU {
		return -1
	}
	return d.ordinal
}

// Name is the GPU's model, or "CPU".
func (d Device) Name() string {
	if d.IsCPU() {
		return "CPU"
	}
	return d.gpu.Name
}

// String is the name, with a GPU's ordinal or the CPU's cores.
func (d Device) String() string {
	if d.IsCPU() {
		return fmt.Sprintf("CPU (%d cores)", runtime.GOMAXPROCS(0))
	}
	return fmt.Sprintf("%s (GPU %d)", d.gpu.Name, d.ordinal)
}

// Memory is the device's memory in bytes.
func (d Device) Memory() int {
	card, _ := backend.CardFromEnv() // Open reports the error.
	if !d.isGPU {
		return card.Memory(backend.HostMemory())
	}
	return card.Memory(d.gpu.Memory)
}

// Arch is the compute capability, as in 86 for 8.6, or zero for the CPU.
func (d Device) Arch() int { return d.gpu.Arch }

// Raw returns the driver's handle. The CPU's is cu.CU_DEVICE_CPU.
func (d Device) Raw() cu.CUdevice {
	if !d.isGPU {
		return cu.CU_DEVICE_CPU
	}
	return d.gpu.Raw
}

// Attribute returns any of a GPU's attributes.
func (d Device) Attribute(attr cu.CUdevice_attribute) (int, error) {
	if !d.isGPU {
		return 0, fail("device attribute", errNeedsGPU)
	}
	a := driver.Attributes{Device: d.gpu.Raw}
	v := a.Get(attr)
	return v, fail("device attribute "+strconv.Itoa(int(attr)), a.Err)
}

// Properties is what is most often asked of a device. Sizes are in bytes. What
// means nothing for the CPU is zero there.
type Properties struct {
	Name, UUID, PCIBusID string
	// Arch is the compute capability, as in 86 for 8.6.
	Arch   int
	Memory int
	// Multiprocessors counts those of a GPU, or the cores of the CPU.
	Multiprocessors          int
	ThreadsPerMultiprocessor int
	WarpSize                 int

	// MaxGrid is in blocks, and MaxBlock in threads, of which MaxBlockThreads bounds the product.
	MaxGrid, MaxBlock gpu.Dim
	MaxBlockThreads   int
	RegistersPerBlock int
	// SharedMemoryPerBlock counts static and dynamic shared memory together.
	SharedMemoryPerBlock int
	ConstantMemory       int
	L2Cache              int

	// Float16 and BFloat16 say whether the hardware has arithmetic on them.
	Float16, BFloat16 bool
	// Cooperative and Clusters say whether a [Shape] may ask for them.
	Cooperative, Clusters bool
	// Pools and Managed say whether there can be a [Pool], and managed memory.
	Pools, Managed bool
	// ConcurrentManagedAccess lets the host touch managed memory while kernels run.
	ConcurrentManagedAccess bool
	// Integrated is for a GPU that shares the host's memory, and ECC for one that
	// corrects errors in its own.
	Integrated, ECC bool
}

// Properties describes the device.
func (d Device) Properties() (Properties, error) {
	p, err := d.properties()
	return p, fail("device properties", err)
}

func (d Device) properties() (Properties, error) {
	p := Properties{Name: d.Name(), Arch: d.Arch(), Memory: d.Memory(), WarpSize: cpu.WarpSize}
	if !d.isGPU {
		p.setLimits(cpudev.Open().Limits())
		p.Multiprocessors, p.Managed, p.ConcurrentManagedAccess, p.Integrated = runtime.GOMAXPROCS(0), true, true, true
		return p, nil
	}
	a := driver.Attributes{Device: d.gpu.Raw}
	limits := a.Limits()
	p.setLimits(&limits)
	p.Multiprocessors = a.Get(cu.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
	p.ThreadsPerMultiprocessor = a.Get(cu.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)
	p.RegistersPerBlock = a.Get(cu.CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)
	p.ConstantMemory = a.Get(cu.CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY)
	p.L2Cache = a.Get(cu.CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)
	p.Float16, p.BFloat16 = p.Arch >= 53, p.Arch >= 80
	p.Pools = a.Get(cu.CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0
	p.Managed = a.Get(cu.CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) != 0
	p.ConcurrentManagedAccess = a.Get(cu.CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0
	p.Integrated = a.Get(cu.CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0
	p.ECC = a.Get(cu.CU_DEVICE_ATTRIBUTE_ECC_ENABLED) != 0
	if a.Err != nil {
		return Properties{}, a.Err
	}
	var (
		id  cu.CUuuid
		bus [32]byte
	)
	if err := cu.DeviceGetUuid(&id, d.gpu.Raw); err != nil {
		return Properties{}, driver.Check("cuDeviceGetUuid", err)
	}
	p.UUID = fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id.Bytes[:4], id.Bytes[4:6], id.Bytes[6:8], id.Bytes[8:10], id.Bytes[10:])
	if err := cu.DeviceGetPCIBusId(&bus[0], int32(len(bus)-1), d.gpu.Raw); err != nil {
		return Properties{}, driver.Check("cuDeviceGetPCIBusId", err)
	}
	p.PCIBusID = ffi.GoString(&bus[0])
	return p, nil
}

func (p *Properties) setLimits(l *backend.Limits) {
	card, _ := backend.CardFromEnv() // Open reports the error.
	card.Lower(l)
	p.MaxGrid, p.MaxBlock, p.MaxBlockThreads = dimOf(l.Grid), dimOf(l.Block), l.BlockThreads
	p.SharedMemoryPerBlock, p.Cooperative, p.Clusters = l.SharedBytes, l.Cooperative, l.Clusters
}

// Reset closes this process's contexts on the device, and then resets its
// primary context, which frees what other CUDA libraries in the process hold
// there too. Other processes are not affected.
func (d Device) Reset() error {
	openContexts.resetMu.Lock()
	defer openContexts.resetMu.Unlock()
	var errs []error
	for _, c := range openContexts.on(d) {
		errs = append(errs, c.Close())
		<-c.core().Closed()
	}
	if d.isGPU {
		errs = append(errs, driver.Check("cuDevicePrimaryCtxReset", cu.DevicePrimaryCtxReset(d.gpu.Raw)))
	}
	return fail("reset "+d.Name(), errors.Join(errs...))
}

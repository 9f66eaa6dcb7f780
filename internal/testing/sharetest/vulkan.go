package sharetest

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/internal/testing/checktest"
)

var vulkanLoader = ffi.Library{Name: "Vulkan's loader", Linux: []string{"libvulkan.so.1"}, Driver: true}

// Vulkan is a Vulkan device with one queue. All that it makes lasts as long as the test.
type Vulkan struct {
	tb                    testing.TB
	instance, physical    uintptr
	device, queue, buffer uintptr
	pool                  uintptr
	destroy               []func()
}

// head starts each of Vulkan's structs.
type head struct {
	sType uint32
	next  unsafe.Pointer
}

// word is any of the structs that have one 32-bit field after the head.
type word struct {
	head
	value uint32
}

const opaqueFD = 1 // for memory and for semaphores

func chain[T any](sType uint32, next *T) head { return head{sType, unsafe.Pointer(next)} }

// in passes a pointer to C, and keeps what it points to for the rest of the test.
func in[T any](tb testing.TB, p *T) uintptr {
	tb.Cleanup(func() { runtime.KeepAlive(p) })
	return ffi.Addr(unsafe.Pointer(p))
}

func (v *Vulkan) call(name string, args ...uintptr) int32 {
	v.tb.Helper()
	f := vulkanLoader.Lookup(name)
	if f == 0 {
		f = ffi.Call(vulkanLoader.Lookup("vkGetDeviceProcAddr"), v.device, in(v.tb, ffi.CString(name)))
	}
	if f == 0 {
		v.tb.Fatalf("Vulkan has no %s", name)
	}
	return int32(ffi.Call(f, args...))
}

func (v *Vulkan) must(name string, args ...uintptr) {
	v.tb.Helper()
	if result := v.call(name, args...); result != 0 {
		v.tb.Fatalf("%s: VkResult %d", name, result)
	}
}

// create calls the maker of one of the device's objects, and later its destroyer.
func (v *Vulkan) create(maker, destroyer string, info uintptr) uintptr {
	v.tb.Helper()
	object := new(uintptr)
	v.must(maker, v.device, info, 0, in(v.tb, object))
	v.destroy = append(v.destroy, func() { v.call(destroyer, v.device, *object, 0) })
	return *object
}

// OpenVulkan opens a GPU, or skips the test if Vulkan can't.
func OpenVulkan(tb testing.TB, d cuda.Device) *Vulkan {
	tb.Helper()
	if err := vulkanLoader.Load(); err != nil {
		tb.Skipf("needs libvulkan.so.1: %.100v", err)
	}
	v := &Vulkan{tb: tb}
	type application struct {
		head
		_          [3]uintptr
		_, version uint32
	}
	info := &struct {
		head
		flags       uint32
		application *application
		_           [4]uintptr
	}{head: head{sType: 1}, application: &application{head: head{sType: 0}, version: 1<<22 | 2<<12}}
	if result := v.call("vkCreateInstance", in(tb, info), 0, in(tb, &v.instance)); result != 0 {
		tb.Skipf("needs a Vulkan 1.2 driver: VkResult %d", result)
	}
	v.destroy = append(v.destroy, func() { v.call("vkDestroyInstance", v.instance, 0) })
	tb.Cleanup(func() {
		if v.device != 0 {
			v.call("vkDeviceWaitIdle", v.device)
		}
		for i := range v.destroy {
			v.destroy[len(v.destroy)-1-i]()
		}
	})
	v.find(d)
	v.openDevice()
	return v
}

func (v *Vulkan) find(d cuda.Device) {
	v.tb.Helper()
	want := checktest.Try(d.Properties()).Must(v.tb).UUID
	all, n := new([16]uintptr), new(uint32(16))
	v.call("vkEnumeratePhysicalDevices", v.instance, in(v.tb, n), in(v.tb, all))
	for _, physical := range all[:*n] {
		ids := &struct {
			head
			uuid [16]byte
			_    [32]byte
		}{head: head{sType: 1000071004}}
		v.call("vkGetPhysicalDeviceProperties2", physical, in(v.tb, &struct {
			head
			_ [1024]byte
		}{head: chain(1000059001, ids)}))
		if id := ids.uuid; fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]) == want {
			v.physical = physical
			return
		}
	}
	v.tb.Skipf("none of Vulkan's %d devices is %v", *n, d)
}

func (v *Vulkan) openDevice() {
	v.tb.Helper()
	type queueInfo struct {
		head
		_, _, count uint32 // no flags, and the first family
		priorities  *float32
	}
	timelines := &word{head{sType: 1000207000}, 1}
	v.must("vkCreateDevice", v.physical, in(v.tb, &struct {
		head
		flags, queues  uint32
		queue          *queueInfo
		_              [2]uintptr
		extensionCount uint32
		extensions     **byte
		features       uintptr
	}{
		head: chain(3, timelines), queues: 1, queue: &queueInfo{head: head{sType: 2}, count: 1, priorities: new(float32(1))},
		extensionCount: 2, extensions: ffi.CStrings([]string{"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd"}),
	}), 0, in(v.tb, &v.device))
	v.destroy = append(v.destroy, func() { v.call("vkDestroyDevice", v.device, 0) })
	v.call("vkGetDeviceQueue", v.device, 0, 0, in(v.tb, &v.queue))
	v.pool = v.create("vkCreateCommandPool", "vkDestroyCommandPool", in(v.tb, &struct {
		head
		flags, family uint32
	}{head: head{sType: 39}}))
}

// Exported is a buffer or an image, with the memory that it is in.
type Exported struct {
	File *os.File
	Size int

	object, memory uintptr
}

// bind gives an object, which is a "Buffer" or an "Image", memory that has the
// properties. Unless that is the host's, it is exported.
func (v *Vulkan) bind(what string, object uintptr, properties uint32) *Exported {
	v.tb.Helper()
	needs := new(struct {
		size, alignment uint64
		types           uint32
	})
	v.call("vkGet"+what+"MemoryRequirements", v.device, object, in(v.tb, needs))
	has := new(struct {
		count uint32
		types [32]struct{ properties, heap uint32 }
		_     [33]uint64
	})
	v.call("vkGetPhysicalDeviceMemoryProperties", v.physical, in(v.tb, has))
	info := &struct {
		head
		size  uint64
		index uint32
	}{head: head{sType: 5}, size: needs.size}
	for needs.types>>info.index&1 == 0 || has.types[info.index].properties&properties != properties {
		if info.index++; info.index == has.count {
			v.tb.Fatalf("Vulkan has no memory with properties %#x", properties)
		}
	}
	if properties == deviceLocal {
		info.head = chain(5, &word{head{sType: 1000072002}, opaqueFD})
	}
	x := &Exported{Size: int(needs.size), object: object, memory: v.create("vkAllocateMemory", "vkFreeMemory", in(v.tb, info))}
	v.must("vkBind"+what+"Memory", v.device, object, x.memory, 0)
	if properties == deviceLocal {
		x.File = v.file("vkGetMemoryFdKHR", 1000074002, x.memory)
	}
	return x
}

const deviceLocal, hostCoherent = 1, 2 | 4

func (v *Vulkan) file(getter string, sType uint32, object uintptr) *os.File {
	v.tb.Helper()
	fd := new(int32)
	v.must(getter, v.device, in(v.tb, &struct {
		head
		object uintptr
		kind   uint32
	}{head{sType: sType}, object, opaqueFD}), in(v.tb, fd))
	f := os.NewFile(uintptr(*fd), getter)
	v.tb.Cleanup(func() { _ = f.Close() }) // the test may have
	return f
}

const transfers = 1 | 2 // as a usage of buffers and of images

func (v *Vulkan) newBuffer(bytes int, h head, properties uint32) *Exported {
	v.tb.Helper()
	return v.bind("Buffer", v.create("vkCreateBuffer", "vkDestroyBuffer", in(v.tb, &struct {
		head
		flags          uint32
		size           uint64
		usage, sharing uint32
		_              [2]uintptr
	}{head: h, size: uint64(bytes), usage: transfers})), properties)
}

// Buffer makes a buffer on the GPU.
func (v *Vulkan) Buffer(bytes int) *Exported {
	v.tb.Helper()
	return v.newBuffer(bytes, chain(12, &word{head{sType: 1000072000}, opaqueFD}), deviceLocal)
}

// HostBuffer makes a buffer on the host, and returns its words too.
func (v *Vulkan) HostBuffer(n int) (*Exported, []uint32) {
	v.tb.Helper()
	x, p := v.newBuffer(4*n, head{sType: 12}, hostCoherent), new(uintptr)
	v.must("vkMapMemory", v.device, x.memory, 0, uintptr(4*n), 0, in(v.tb, p))
	return x, unsafe.Slice((*uint32)(ffi.Pointer(*p)), n)
}

// Image makes a 2D image of one uint32 for each texel.
func (v *Vulkan) Image(width, height, levels int) *Exported {
	v.tb.Helper()
	const twoD, r32Uint, sampled = 1, 98, 4
	return v.bind("Image", v.create("vkCreateImage", "vkDestroyImage", in(v.tb, &struct {
		head
		flags, dimensions, format, width, height, depth uint32
		levels, layers, samples, tiling, usage          uint32
		_                                               [2]uint32
		_                                               [2]uintptr
	}{
		head:       chain(14, &word{head{sType: 1000072001}, opaqueFD}),
		dimensions: twoD, format: r32Uint, width: uint32(width), height: uint32(height), depth: 1,
		levels: uint32(levels), layers: 1, samples: 1, usage: transfers | sampled,
	})), deviceLocal)
}

// Semaphore is a Vulkan semaphore.
type Semaphore struct {
	File *os.File
	raw  uintptr
}

// Semaphore makes a binary semaphore, or a timeline that is at zero.
func (v *Vulkan) Semaphore(timeline bool) *Semaphore {
	v.tb.Helper()
	kind := &struct {
		head
		timeline uint32
		initial  uint64
	}{head: head{sType: 1000207002}}
	if timeline {
		kind.timeline = 1
	}
	raw := v.create("vkCreateSemaphore", "vkDestroySemaphore", in(v.tb, &word{head: chain(9, &word{chain(1000077000, kind), opaqueFD})}))
	return &Semaphore{v.file("vkGetSemaphoreFdKHR", 1000079001, raw), raw}
}

// Point is a value of a semaphore. The zero Point is none.
type Point struct {
	Semaphore *Semaphore
	Value     uint64
}

// Submit queues the commands that record adds, between a wait and a signal.
func (v *Vulkan) Submit(wait, signal Point, record func()) {
	v.tb.Helper()
	v.must("vkAllocateCommandBuffers", v.device, in(v.tb, &struct {
		head
		pool         uintptr
		level, count uint32
	}{head{sType: 40}, v.pool, 0, 1}), in(v.tb, &v.buffer))
	v.must("vkBeginCommandBuffer", v.buffer, in(v.tb, &struct {
		head
		_ [2]uintptr
	}{head: head{sType: 42}}))
	record()
	const hostStage = 0x4000
	v.call("vkCmdPipelineBarrier", v.buffer, allCommands, allCommands|hostStage, 0, 1, in(v.tb, &struct {
		head
		from, to uint32
	}{head{sType: 46}, anyAccess, anyAccess}), 0, 0, 0, 0)
	v.must("vkEndCommandBuffer", v.buffer)

	type list[T any] struct {
		count uint32
		first *T
	}
	values := &struct {
		head
		wait, signal list[uint64]
	}{head: head{sType: 1000207003}}
	info := &struct {
		head
		wait            list[uintptr]
		stage           *uint32
		buffers, signal list[uintptr]
	}{head: chain(4, values), stage: new(uint32(allCommands)), buffers: list[uintptr]{1, &v.buffer}}
	if wait.Semaphore != nil {
		info.wait, values.wait = list[uintptr]{1, &wait.Semaphore.raw}, list[uint64]{1, &wait.Value}
	}
	if signal.Semaphore != nil {
		info.signal, values.signal = list[uintptr]{1, &signal.Semaphore.raw}, list[uint64]{1, &signal.Value}
	}
	v.must("vkQueueSubmit", v.queue, 1, in(v.tb, info), 0)
}

const allCommands, anyAccess = 0x10000, 0x8000 | 0x10000

// Copy is a command that copies between buffers.
func (v *Vulkan) Copy(dst, src *Exported, bytes int) {
	v.call("vkCmdCopyBuffer", v.buffer, src.object, dst.object, 1, in(v.tb, &[3]uint64{2: uint64(bytes)}))
}

// CopyToLevel is a command that fills a level of an image from a buffer.
func (v *Vulkan) CopyToLevel(image *Exported, level, width, height int, src *Exported) {
	const colour, generalLayout, anyQueue = 1, 1, ^uint32(0)
	v.call("vkCmdPipelineBarrier", v.buffer, allCommands, allCommands, 0, 0, 0, 0, 0, 1, in(v.tb, &struct {
		head
		access, layout, queues [2]uint32
		image                  uintptr
		part                   [5]uint32
	}{head{sType: 45}, [2]uint32{0, anyAccess}, [2]uint32{0, generalLayout}, [2]uint32{anyQueue, anyQueue}, image.object, [5]uint32{colour, uint32(level), 1, 0, 1}}))
	v.call("vkCmdCopyBufferToImage", v.buffer, src.object, image.object, generalLayout, 1, in(v.tb, &struct {
		_            [2]uint64
		part         [4]uint32
		origin, size [3]uint32
	}{part: [4]uint32{colour, uint32(level), 0, 1}, size: [3]uint32{uint32(width), uint32(height), 1}}))
}

// Finish waits for all that has been submitted.
func (v *Vulkan) Finish() {
	v.tb.Helper()
	v.must("vkQueueWaitIdle", v.queue)
}


/* The rest of driver.c: sharing with other devices, processes and APIs. Each thing
 * that must be given back is an object of kind SHARE, whose flags say what it is. */
#include <unistd.h>

enum { PEER_ACCESS = 1, IPC_MAPPING, EXTERNAL_MEMORY, SEMAPHORE, GL_RESOURCE, GL_MAPPED, MIPMAP };
enum { PEER_UNSUPPORTED = 217, ALREADY_ENABLED = 704 };

#define SHARED(h, what) CHECK(get(h, SHARE) && get(h, SHARE)->flags == (what), misuse(INVALID_HANDLE))

/* ---- Peers. A PEER_ACCESS has the owner's context as its size, and a pool has a
 * flag for each device that it lets in. ---- */

static int peers;

static handle find(unsigned what, handle context, size_t size) {
	for (size_t i = 0; i < count; i++) {
		struct object *o = &objects[i];
		if (o->kind == SHARE && o->flags == what && o->context == context && o->size == size) return FIRST_HANDLE + i;
	}
	return 0;
}

void standin_peers(void) { LOCKED(peers = 1); }
long standin_reaches(handle c, address a) {
	long can;
	LOCKED(struct object *o = block(a, 1);
		can = o && (o->context == c || (o->pool ? get(o->pool, POOL)->flags >> get(c, CONTEXT)->device & 1 : find(PEER_ACCESS, c, o->context))));
	return can;
}

API(cuDeviceCanAccessPeer, INIT, (int *can, int d, int peer), DEVICE(d); DEVICE(peer); *can = peers && d != peer)
API(cuDeviceGetP2PAttribute, INIT, (int *v, int which, int from, int to), DEVICE(from); DEVICE(to); CHECK(from != to, INVALID_DEVICE);
	*v = which == 1 ? 10 + from : which == 3 ? 0 : peers) /* the rank, atomics, and the rest */
API(cuCtxEnablePeerAccess, CTX, (handle owner, unsigned flags), handle h; HANDLE(owner, CONTEXT); CHECK(peers, PEER_UNSUPPORTED);
	CHECK(!find(PEER_ACCESS, CURRENT, owner), ALREADY_ENABLED); create(&h, (struct object){SHARE, .flags = PEER_ACCESS, .size = owner}))
API(cuCtxDisablePeerAccess, CTX, (handle owner), HANDLE(owner, CONTEXT); result = destroy(find(PEER_ACCESS, CURRENT, owner), SHARE))
API(cuMemPoolGetAccess, INIT, (int *flags, handle p, struct location *l), HANDLE(p, POOL); *flags = get(p, POOL)->flags >> l->id & 1 ? 3 : 0)
API(cuMemPoolSetAccess, INIT, (handle p, struct location *l, size_t n), HANDLE(p, POOL); CHECK(peers && l->type == 1 && l[1].type == 3, INVALID_VALUE);
	get(p, POOL)->flags |= 1 << l->id)

/* ---- Processes. The other one is this one: a handle holds an object's number. ---- */

static int export(struct ipc_handle *h, struct object *o) {
	*h = (struct ipc_handle){0};
	return snprintf(h->text, sizeof h->text, "%zu", FIRST_HANDLE + (o - objects)), OK;
}

static int open_memory(address *a, struct ipc_handle h, unsigned flags) {
	struct object *o = get(atol(h.text), MEMORY_BLOCK);
	handle mapping;
	if (!o) return INVALID_VALUE;
	if (o->device != current_device() && !(peers && flags == 1)) return PEER_UNSUPPORTED;
	*a = (address)o->data;
	return create(&mapping, (struct object){SHARE, .flags = IPC_MAPPING, .size = *a});
}

API(cuIpcGetMemHandle, CTX, (struct ipc_handle *h, address a), struct object *o = block(a, 1);
	CHECK(o && o->kind == MEMORY_BLOCK && !o->pool && !o->flags && (address)o->data == a, INVALID_VALUE); export(h, o))
API(cuIpcCloseMemHandle, CTX, (address a), result = destroy(find(IPC_MAPPING, CURRENT, a), SHARE))
API(cuIpcGetEventHandle, CTX, (struct ipc_handle *h, handle e), HANDLE(e, EVENT); CHECK(get(e, EVENT)->flags == (2 | 4), INVALID_HANDLE); export(h, get(e, EVENT)))
API(cuIpcOpenEventHandle, CTX, (handle *e, struct ipc_handle h), CHECK(get(atol(h.text), EVENT), INVALID_VALUE); create(e, (struct object){EVENT}))

/* ---- External memory and semaphores. ---- */

struct os_handle { int type; union { int fd; struct { void *handle; const uint16_t *name; }; }; };
struct memory_desc { struct os_handle os; uint64_t size; unsigned flags; };
struct semaphore_params { uint64_t value; uint64_t *fence; uint64_t key; unsigned timeout, reserved[11], flags; };

/* describe reads a descriptor's first bytes, to show which file it is. */
static const char *describe(struct os_handle h, int is_file, int takes_file) {
	static char text[128];
	int n = 0;
	if (is_file) {
		char content[32] = "";
		if (pread(h.fd, content, sizeof content - 1, 0) < 0) misuses++;
		if (takes_file) close(h.fd);
		snprintf(text, sizeof text, "file %s", content);
	} else if (h.name && !h.handle) {
		for (n = sprintf(text, "name"); *h.name && n < 100; h.name++) n += sprintf(text + n, " %x", *h.name);
	} else {
		snprintf(text, sizeof text, "handle %zx%s", (size_t)h.handle, h.name ? " and a name" : "");
	}
	return text;
}

static int semaphore_call(const char *what, struct semaphore_params *p) {
	return record("%s value %lu fence %lu key %lu timeout %u flags %u", what, p->value, p->fence ? *p->fence : 0, p->key, p->timeout, p->flags);
}

API(cuImportExternalMemory, CTX, (handle *m, struct memory_desc *d), create(m, (struct object){SHARE, .flags = EXTERNAL_MEMORY});
	record("type %d %s size %lu flags %u", d->os.type, describe(d->os, d->os.type == 1 || d->os.type == 9, d->os.type == 1), d->size, d->flags))
API(cuExternalMemoryGetMappedBuffer, CTX, (address *a, handle m, uint64_t *d), SHARED(m, EXTERNAL_MEMORY); record("offset %lu size %lu", d[0], d[1]);
	if ((result = allocate(a, d[1], MEMORY_BLOCK, 0)) == OK) block(*a, 1)->pool = m)
API(cuDestroyExternalMemory, CTX, (handle m), SHARED(m, EXTERNAL_MEMORY);
	for (size_t i = 0; i < count; i++) misuses += objects[i].kind != DEAD && objects[i].pool == m; /* still mapped */
	destroy(m, SHARE))
API(cuImportExternalSemaphore, CTX, (handle *m, struct os_handle *d), create(m, (struct object){SHARE, .flags = SEMAPHORE});
	record("type %d %s", d->type, describe(*d, d->type == 1 || d->type == 9, 1)))
API(cuSignalExternalSemaphoresAsync, CTX, (handle *m, struct semaphore_params *p, unsigned n, handle s), ON(s); SHARED(*m, SEMAPHORE); semaphore_call("signal", p))
API(cuWaitExternalSemaphoresAsync, CTX, (handle *m, struct semaphore_params *p, unsigned n, handle s), ON(s); SHARED(*m, SEMAPHORE); semaphore_call("wait", p))
API(cuDestroyExternalSemaphore, CTX, (handle m), SHARED(m, SEMAPHORE); destroy(m, SHARE))

/* ---- OpenGL, which renders on the last device. A buffer's name is its size. ---- */

API(cuGLGetDevices_v2, INIT, (unsigned *n, int *devices, unsigned room, int which), *n = 1; *devices = DEVICES - 1)
API(cuGraphicsGLRegisterBuffer, CTX, (handle *r, unsigned name, unsigned flags), CHECK(name, INVALID_VALUE); record("buffer %u flags %u", name, flags);
	create(r, (struct object){SHARE, .flags = GL_RESOURCE, .data = calloc(1, name), .size = name}))
API(cuGraphicsMapResources, CTX, (unsigned n, handle *r, handle s), ON(s); SHARED(*r, GL_RESOURCE); get(*r, SHARE)->flags = GL_MAPPED)
API(cuGraphicsResourceGetMappedPointer_v2, CTX, (address *a, size_t *n, handle r), SHARED(r, GL_MAPPED); *a = (address)get(r, SHARE)->data; *n = get(r, SHARE)->size)
API(cuGraphicsUnmapResources, CTX, (unsigned n, handle *r, handle s), ON(s); SHARED(*r, GL_MAPPED); get(*r, SHARE)->flags = GL_RESOURCE)
API(cuGraphicsUnregisterResource, CTX, (handle r), SHARED(r, GL_RESOURCE); destroy(r, SHARE))

/* ---- Imported images. All are 8 by 4 uint32s, with two levels if they have any. A
 * level's handle is that of its image. ---- */

struct array_desc { size_t width, height, depth; unsigned format, channels, flags; };
struct mipmap_desc { uint64_t offset; struct array_desc array; unsigned levels; };

API(cuExternalMemoryGetMappedMipmappedArray, CTX, (handle *a, handle m, struct mipmap_desc *d), SHARED(m, EXTERNAL_MEMORY);
	create(a, (struct object){SHARE, .flags = MIPMAP, .pool = m});
	record("offset %lu size %zu %zu %zu format %u channels %u flags %u levels %u", d->offset,
		d->array.width, d->array.height, d->array.depth, d->array.format, d->array.channels, d->array.flags, d->levels))
API(cuGraphicsGLRegisterImage, CTX, (handle *r, unsigned name, unsigned target, unsigned flags), record("image %u target %x flags %u", name, target, flags);
	create(r, (struct object){SHARE, .flags = GL_RESOURCE}))
API(cuGraphicsResourceGetMappedMipmappedArray, CTX, (handle *a, handle r), SHARED(r, GL_MAPPED); *a = r)
API(cuGraphicsSubResourceGetMappedArray, CTX, (handle *a, handle r, unsigned layer, unsigned level), SHARED(r, GL_MAPPED); *a = r)
API(cuMipmappedArrayGetLevel, CTX, (handle *level, handle a, unsigned i), HANDLE(a, SHARE); CHECK(i < 2, INVALID_VALUE); *level = a)
API(cuArray3DGetDescriptor_v2, CTX, (struct array_desc *d, handle a), HANDLE(a, SHARE); *d = (struct array_desc){8, 4, 0, 3, 1})
API(cuMipmappedArrayDestroy, CTX, (handle a), SHARED(a, MIPMAP); destroy(a, SHARE))

/* ---- EGL. Image 1 is two arrays, and any other is 3 by 2 uint32s with a pitch of 4. ---- */

struct egl_frame { uint64_t planes[3]; unsigned width, height, depth, pitch, count, channels, pitched, color, format; };

API(cuGraphicsEGLRegisterImage, CTX, (handle *r, size_t image, unsigned flags), record("EGL image %zu flags %u", image, flags);
	create(r, (struct object){SHARE, .flags = GL_RESOURCE, .data = image == 1 ? NULL : calloc(8, 4), .size = 32}))
API(cuGraphicsResourceGetMappedEglFrame, CTX, (struct egl_frame *f, handle r, unsigned face, unsigned level), SHARED(r, GL_RESOURCE); address a = (address)get(r, SHARE)->data;
	*f = a ? (struct egl_frame){{a}, 3, 2, 0, 16, 1, 1, 1, .format = 3} : (struct egl_frame){{r, r}, 8, 4, 0, 0, 2, 1, 0, .format = 3})

API(cuProfilerStart, CTX, (void), record("start profiler on %d", current_device()))
API(cuProfilerStop, CTX, (void), record("stop profiler on %d", current_device()))

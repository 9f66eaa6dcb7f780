
/* ---- Batches of copies. ---- */

#if VERSION >= 12080
static int copy_batch(address *dst, address *src, size_t *n, size_t copies, int *order, size_t *first, size_t kinds, handle s) {
	if (s < 2 || !copies || kinds != 1 || *first != 0 || *order != 1) return misuse(INVALID_VALUE); /* 1 is the stream's order */
	for (size_t i = copies; i-- > 0;) { /* in no promised order */
		if (!block(dst[i], n[i]) || !block(src[i], n[i]) || !n[i]) return misuse(INVALID_VALUE);
		memcpy((void *)dst[i], (void *)src[i], n[i]);
	}
	return record("batch of %zu", copies);
}

#define BATCH address *dst, address *src, size_t *n, size_t copies, int *order, size_t *first, size_t kinds
#define COPY_BATCH ON(s); result = copy_batch(dst, src, n, copies, order, first, kinds, s)
API(cuMemcpyBatchAsync, CTX, (BATCH, size_t *failed, handle s), *failed = -1; COPY_BATCH)
#if VERSION >= 13000
API(cuMemcpyBatchAsync_v2, CTX, (BATCH, handle s), COPY_BATCH)
#endif
#endif

/* ---- Virtual memory. A reservation is a share, whose size is what has been mapped and whose
 * flags count its granules. A piece is a memory block, which lasts while it has a handle (its flags) or
 * a mapping (its pool). A page can be touched once some device has been given access. ---- */

enum { GRANULE = 2 << 20 };
#define EXTENT(r) ((size_t)(r)->flags * GRANULE)

static struct object *reservation(address a) {
	for (struct object *o = objects; o < objects + count; o++)
		if (o->kind == SHARE && o->borrowed && a - (address)o->data < EXTENT(o)) return o;
	return NULL;
}

static int drop_piece(struct object *o) { return o->flags || o->pool ? OK : destroy(FIRST_HANDLE + (o - objects), MEMORY_BLOCK); }

#define RESERVED(r, a, n) struct object *r = reservation(a); CHECK(r && n && (a | n) % GRANULE == 0 && a + n <= (address)r->data + EXTENT(r), misuse(INVALID_VALUE))
API(cuMemGetAllocationGranularity, INIT, (size_t *n, void *props, int which), *n = GRANULE)
API(cuMemAddressReserve, INIT, (address *a, size_t n, size_t alignment, address hint, uint64_t flags), handle h; CHECK(n % GRANULE == 0, misuse(INVALID_VALUE));
	void *p = mmap(NULL, n + GRANULE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); CHECK(p != MAP_FAILED, OUT_OF_MEMORY);
	*a = ((address)p + GRANULE - 1) & -(address)GRANULE; create(&h, (struct object){SHARE, .borrowed = 1, .flags = n / GRANULE, .data = (char *)*a}))
API(cuMemAddressFree, INIT, (address a, size_t n), RESERVED(r, a, n); CHECK(n == EXTENT(r) && !r->size, misuse(INVALID_VALUE)); munmap(r->data, n); r->kind = DEAD)
API(cuMemCreate, CTX, (handle *h, size_t n, void *props, uint64_t flags), int d = current_device(); CHECK(n && n % GRANULE == 0, misuse(INVALID_VALUE));
	CHECK(n <= MEMORY - used[d], OUT_OF_MEMORY); used[d] += n; create(h, (struct object){MEMORY_BLOCK, d, .borrowed = 1, .flags = 1, .size = n}))
API(cuMemRelease, INIT, (handle h), HANDLE(h, MEMORY_BLOCK); get(h, MEMORY_BLOCK)->flags = 0; result = drop_piece(get(h, MEMORY_BLOCK)))
API(cuMemMap, INIT, (address a, size_t n, size_t offset, handle h, uint64_t flags), RESERVED(r, a, n); HANDLE(h, MEMORY_BLOCK);
	CHECK(a == (address)r->data + r->size && n == get(h, MEMORY_BLOCK)->size, misuse(INVALID_VALUE)); get(h, MEMORY_BLOCK)->pool = a; r->size += n)
API(cuMemUnmap, INIT, (address a, size_t n), RESERVED(r, a, n); struct object *o = objects;
	while (o < objects + count && (o->kind != MEMORY_BLOCK || o->pool != a)) o++;
	CHECK(o < objects + count && o->size == n, misuse(INVALID_VALUE)); o->pool = 0; r->size -= n; mprotect((void *)a, n, PROT_NONE); result = drop_piece(o))
API(cuMemSetAccess, INIT, (address a, size_t n, struct { struct location at; int flags; } *users, size_t many), RESERVED(r, a, n); RANGE(a, n);
	mprotect((void *)a, n, PROT_READ | PROT_WRITE); record("%zu bytes for %zu devices up to %d", n, many, users[many - 1].at.id))

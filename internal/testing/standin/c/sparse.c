
/* ---- Sparse arrays of 2D uint32s, without levels. An array is a share whose data lists its tiles, and
 * whose flags count those in a row. Copies move nothing, and must touch only tiles that have memory. ---- */

enum { TILE = 128, TILE_BYTES = 64 << 10 };

struct tile { handle memory; uint64_t offset; };
struct tile_map {
	int type; handle array; int part;
	_Alignas(8) unsigned level; unsigned layer, x, y, z, width, height, depth;
	int op, handle_type; struct tile to; unsigned devices, flags, reserved[2];
};

static struct tile *tile_at(handle array, size_t x, size_t y) {
	struct object *o = get(array, SHARE);
	size_t i = o ? y / TILE * o->flags + x / TILE : 0;
	return o && x / TILE < o->flags && i < o->size / sizeof(struct tile) ? (struct tile *)o->data + i : NULL;
}

static int map_tile(struct tile_map *m) {
	struct tile *t = tile_at(m->array, m->x, m->y);
	if (!t || m->type || m->part || (m->x | m->y) % TILE || m->width != TILE || m->height != TILE || m->depth != 1 || m->devices != 1u << current_device()) return misuse(INVALID_VALUE);
	if (m->op == 2) return !t->memory || m->to.memory ? misuse(INVALID_VALUE) : (t->memory = 0, OK);
	struct object *o = get(m->array, SHARE), *memory = get(m->to.memory, MEMORY_BLOCK);
	if (t->memory || !memory || m->to.offset % TILE_BYTES || m->to.offset >= memory->size) return misuse(INVALID_VALUE);
	for (size_t at = 0; at < o->size; at += sizeof *t)
		if (!memcmp(o->data + at, &m->to, sizeof *t)) return misuse(INVALID_VALUE); /* which another tile has */
	return *t = m->to, OK;
}

static int resident(struct copy_end *e, struct copy_node *p) {
	for (size_t y = e->at[1]; e->array && y < e->at[1] + p->height; y++)
		for (size_t x = e->at[0]; x < e->at[0] + p->width; x += 4)
			if (!tile_at(e->array, x / 4, y) || !tile_at(e->array, x / 4, y)->memory) return 0;
	return 1;
}

API(cuArray3DCreate_v2, CTX, (handle *a, struct array_desc *d), CHECK(d->flags == 0x40, NOT_SUPPORTED);
	size_t row = (d->width + TILE - 1) / TILE, size = row * ((d->height + TILE - 1) / TILE) * sizeof(struct tile);
	create(a, (struct object){SHARE, .flags = row, .data = calloc(1, size), .size = size}))
API(cuArrayDestroy, CTX, (handle a), result = destroy(a, SHARE))
API(cuArrayGetSparseProperties, CTX, (unsigned *p, handle a), HANDLE(a, SHARE); p[0] = p[1] = TILE; p[2] = 1)
API(cuMemMapArrayAsync, CTX, (struct tile_map *m, unsigned n, handle s), ON(s); for (unsigned i = 0; i < n && result == OK; i++) result = map_tile(&m[i]))
API(cuMemcpy3DAsync_v2, CTX, (struct copy_node *p, handle s), ON(s); CHECK(resident(&p->src, p) && resident(&p->dst, p), misuse(INVALID_VALUE)))

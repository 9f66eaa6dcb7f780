
/* ---- Graphs. Nodes are checked as they are given, and a launch runs only host nodes. ---- */

struct kernel_node { handle f; unsigned grid[3], block[3], shared; void **params, **extra; };
struct copy_end { size_t at[4]; int type; void *host; address device; handle array; void *reserved; size_t pitch, height; };
struct copy_node { struct copy_end src, dst; size_t width, height, depth; };
struct fill_node { address dst; size_t pitch; unsigned value, size; size_t width, height; };
struct host_node { void (*call)(void *), *data; };

/* A graph's flags count its nodes, whose handles count from 1. Its data lists its host nodes. */
enum { HOST_NODES = 16 };

static int new_graph(handle *g, unsigned nodes) {
	return create(g, (struct object){GRAPH, .flags = nodes, .data = calloc(HOST_NODES + 1, sizeof(struct host_node))});
}

static int add_node(handle *node, handle g, const handle *after, size_t n) {
	struct object *o = get(g, GRAPH);
	if (!o) return misuse(INVALID_HANDLE);
	for (size_t i = 0; i < n; i++)
		if (after[i] < 1 || after[i] > o->flags || (i > 0 && after[i] == after[i - 1])) return misuse(INVALID_VALUE);
	*node = ++o->flags;
	return OK;
}

/* A graph's pool is the last child that it copied. Whatever makes or destroys a copy visits the
   original, whose size marks it as occupied. */
static int visit(handle original) {
	if (!get(original, GRAPH)) return OK;
	if (get(original, GRAPH)->size) return misuse(INVALID_HANDLE);
	get(original, GRAPH)->size = 1;
	UNLOCKED(usleep(200));
	if (!get(original, GRAPH)) return misuse(INVALID_HANDLE);
	get(original, GRAPH)->size = 0;
	return OK;
}

/* The body of a conditional node is a graph whose device is its parent, and whose managed is the node's type. */
#define EACH_BODY(b, g) for (handle b = g + 1; b < FIRST_HANDLE + count; b++) if (get(b, GRAPH) && get(b, GRAPH)->device == (int)g)

static int destroy_graph(handle g) {
	EACH_BODY(b, g) destroy_graph(b);
	return destroy(g, GRAPH);
}

static char *describe_graph(char *text, handle g) {
	text += sprintf(text, "%u nodes", get(g, GRAPH)->flags);
	EACH_BODY(b, g) text = stpcpy(describe_graph(stpcpy(text, get(b, GRAPH)->managed ? " while(" : " if("), b), ")");
	return text;
}

#define VISIT(original) if ((result = visit(original)) != OK) break
#define DESTROY(g) HANDLE(g, GRAPH); VISIT(get(g, GRAPH)->pool); result = destroy_graph(g)
#define NEW_NODE handle *node, handle g, const handle *after, size_t n
#define ADD result = add_node(node, g, after, n)
#define OLD_NODE HANDLE(g, GRAPH); CHECK(node >= 1 && node <= get(g, GRAPH)->flags, misuse(INVALID_VALUE))
#define KERNEL_NODE HANDLE(p->f, MODULE); CHECK(p->grid[0] && p->block[0] && !p->params != !p->extra, misuse(INVALID_VALUE))
#define COPY_END(e) RANGE(e.device, p->width); CHECK(e.type != 4 || !block(e.device, 1)->managed || attribute(CONCURRENT_MANAGED), INVALID_VALUE) /* 4 is unified */
#define COPY_NODE CHECK(p->width && p->height == 1 && p->depth == 1, misuse(INVALID_VALUE)); COPY_END(p->src); COPY_END(p->dst)
#define FILL_NODE CHECK(p->width && p->dst % p->size == 0, misuse(INVALID_VALUE)); RANGE(p->dst, p->width * p->size)

/* These are of the latest graph's first nodes, and of the latest instance. */
static int priorities[16];
static uint64_t instance_flags;

API(cuGraphKernelNodeGetAttribute, INIT, (handle node, int which, int *value), CHECK(which == 8 && node < 16, NOT_SUPPORTED); *value = priorities[node])
API(cuGraphExecGetFlags, INIT, (handle x, uint64_t *flags), HANDLE(x, GRAPH); *flags = instance_flags)
API(cuGraphCreate, INIT, (handle *g, unsigned flags), memset(priorities, 0, sizeof priorities); new_graph(g, 0))
API(cuGraphDestroy, INIT, (handle g), DESTROY(g))
API(cuGraphAddEmptyNode, INIT, (NEW_NODE), ADD)
API(cuGraphAddKernelNode_v2, CTX, (NEW_NODE, struct kernel_node *p), KERNEL_NODE; ADD;
	if (p->params) record("second argument at %td", p->params[1] ? (char *)p->params[1] - (char *)p->params[0] : 0))
API(cuGraphKernelNodeSetAttribute, INIT, (handle node, int which, int *value), CHECK(node && value, misuse(INVALID_VALUE)); if (which == 8 && node < 16) priorities[node] = *value)
API(cuGraphAddMemcpyNode, INIT, (NEW_NODE, struct copy_node *p, handle c), HANDLE(c, CONTEXT); COPY_NODE; ADD)
API(cuGraphAddMemsetNode, INIT, (NEW_NODE, struct fill_node *p, handle c), HANDLE(c, CONTEXT); FILL_NODE; ADD)
API(cuGraphAddEventRecordNode, INIT, (NEW_NODE, handle e), HANDLE(e, EVENT); ADD)
API(cuGraphAddEventWaitNode, INIT, (NEW_NODE, handle e), HANDLE(e, EVENT); ADD)
API(cuGraphAddChildGraphNode, INIT, (NEW_NODE, handle child), HANDLE(g, GRAPH); HANDLE(child, GRAPH); VISIT(child); get(g, GRAPH)->pool = child; ADD)
API(cuGraphAddHostNode, INIT, (NEW_NODE, struct host_node *p), HANDLE(g, GRAPH);
	struct host_node *list = (void *)get(g, GRAPH)->data; int i = 0;
	while (list[i].call) i++;
	CHECK(i < HOST_NODES, OUT_OF_MEMORY); list[i] = *p; ADD)

#if VERSION >= 12030
API(cuGraphAddDependencies_v2, INIT, (handle g, handle *from, handle *to, uint8_t *edge, size_t n), handle node = *to; OLD_NODE;
	CHECK(n == 1 && *from < *to && edge[0] == 1 && edge[1] == 0 && edge[2] == 1, misuse(INVALID_VALUE)); record("programmatic edge from %lu to %lu", *from, *to))
#endif

/* A condition's handle is that of the graph which must hold its node. */
struct conditional_node { int kind, reserved[3]; handle condition; int type; unsigned size; handle *bodies, context; };

API(cuGraphConditionalHandleCreate, INIT, (handle *h, handle g, handle c, unsigned value, unsigned flags), HANDLE(g, GRAPH); HANDLE(c, CONTEXT); *h = g)
API(cuGraphAddNode, INIT, (NEW_NODE, struct conditional_node *p), static __thread handle body; HANDLE(p->context, CONTEXT);
	CHECK(p->kind == 13 && p->condition == g && p->size == 1, misuse(INVALID_VALUE)); ADD;
	new_graph(&body, 0); get(body, GRAPH)->device = g; get(body, GRAPH)->managed = p->type; p->bodies = &body)

API(cuGraphInstantiateWithFlags, CTX, (handle *x, handle g, uint64_t flags), HANDLE(g, GRAPH); instance_flags = flags; VISIT(get(g, GRAPH)->pool);
	EACH_BODY(b, g) describe_graph(last, g);
	new_graph(x, get(g, GRAPH)->flags); get(*x, GRAPH)->pool = get(g, GRAPH)->pool;
	memcpy(get(*x, GRAPH)->data, get(g, GRAPH)->data, HOST_NODES * sizeof(struct host_node)))
API(cuGraphExecDestroy, INIT, (handle x), DESTROY(x))
API(cuGraphExecKernelNodeSetParams_v2, CTX, (handle g, handle node, struct kernel_node *p), OLD_NODE; KERNEL_NODE)
API(cuGraphExecMemcpyNodeSetParams, INIT, (handle g, handle node, struct copy_node *p, handle c), OLD_NODE; COPY_NODE)
API(cuGraphExecMemsetNodeSetParams, INIT, (handle g, handle node, struct fill_node *p, handle c), OLD_NODE; FILL_NODE)
API(cuGraphLaunch, CTX, (handle x, handle s), ON(s); HANDLE(x, GRAPH); launches++;
	for (struct host_node *h = (void *)get(x, GRAPH)->data; h->call; h++) call_host((struct host_call){h->call, NULL, s, h->data}))

/* Any capture gives one kernel node. */
API(cuStreamBeginCapture_v2, INIT, (handle s, int mode), HANDLE(s, STREAM))
API(cuStreamEndCapture, INIT, (handle s, handle *g), HANDLE(s, STREAM); new_graph(g, 1))
API(cuGraphGetNodes, INIT, (handle g, handle *nodes, size_t *n), HANDLE(g, GRAPH); *n = get(g, GRAPH)->flags; for (size_t i = 0; nodes && i < *n; i++) nodes[i] = i + 1)
API(cuGraphNodeGetType, INIT, (handle node, int *type), *type = 0)

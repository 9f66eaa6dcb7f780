/* A stand-in for NCCL that moves nothing. It logs the calls that it gets, and notes
 * those that break the rules of groups and of non-blocking communicators. */
#include <nccl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ncclComm {
	int live, polls_left;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char text[4096], taken[4096];
static struct ncclComm comms[16];
static int made;
static ncclResult_t state; /* that of every communicator, unless it is ncclSuccess */
static __thread int depth;
static __thread ncclComm_t grouped;

static void note(const char *format, ...) {
	va_list args;
	va_start(args, format);
	pthread_mutex_lock(&lock);
	size_t n = strlen(text);
	vsnprintf(text + n, sizeof text - n, format, args);
	pthread_mutex_unlock(&lock);
	va_end(args);
}

const char *standin_take_log(void) {
	pthread_mutex_lock(&lock);
	strcpy(taken, text);
	text[0] = 0;
	pthread_mutex_unlock(&lock);
	return taken;
}

void standin_set_state(long result) { __atomic_store_n(&state, result, __ATOMIC_SEQ_CST); }

const char *ncclGetLastError(ncclComm_t comm) { return "the stand-in was told to fail"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
	memset(id, 'i', sizeof *id);
	return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int n, ncclUniqueId id, int rank, ncclConfig_t *config) {
	if (config->blocking || id.internal[0] != 'i' || id.internal[127] != 'i' || rank >= n) note("MISUSE of init; ");
	const char *indirect = getenv("NCCL_P2P_DIRECT_DISABLE");
	if (!indirect || strcmp(indirect, "1")) note("MISUSE: ranks of one process would reach into each other's pools; ");
	*comm = &comms[__atomic_fetch_add(&made, 1, __ATOMIC_SEQ_CST)];
	**comm = (struct ncclComm){1, 3};
	return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *result) {
	if (!comm->live) note("MISUSE after release; ");
	*result = __atomic_load_n(&state, __ATOMIC_SEQ_CST);
	if (*result == ncclSuccess && comm->polls_left > 0 && comm->polls_left--) *result = ncclInProgress;
	return ncclSuccess;
}

static ncclResult_t release(ncclComm_t comm, const char *how) {
	note(comm->live ? "%s; " : "MISUSE: %s after release; ", how);
	comm->live = 0;
	return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) { return release(comm, "abort"); }
ncclResult_t ncclCommDestroy(ncclComm_t comm) { return release(comm, "destroy"); }

ncclResult_t ncclGroupStart(void) { return depth++, ncclSuccess; }

ncclResult_t ncclGroupEnd(void) {
	if (depth-- != 1 || !grouped) return note("MISUSE of a group; "), ncclInvalidUsage;
	grouped->polls_left = 3;
	grouped = NULL;
	note("end; ");
	return ncclInProgress;
}

/* Addresses are logged by their last byte, which is the offset in an allocation. */
static ncclResult_t add(ncclComm_t comm, cudaStream_t s, const char *name, const void *from, void *to, size_t n, ncclDataType_t type, int op, int peer) {
	if (depth != 1 || !comm->live || comm->polls_left || !s) note("MISUSE: ");
	grouped = comm;
	note("%s %zu>%zu n=%zu type=%d op=%d peer=%d; ", name, (size_t)from % 256, (size_t)to % 256, n, type, op, peer);
	return ncclSuccess;
}

#define BUFFERS const void *from, void *to, size_t n, ncclDataType_t type
#define WHERE ncclComm_t comm, cudaStream_t s
ncclResult_t ncclAllReduce(BUFFERS, ncclRedOp_t op, WHERE) { return add(comm, s, "AllReduce", from, to, n, type, op, -1); }
ncclResult_t ncclReduce(BUFFERS, ncclRedOp_t op, int root, WHERE) { return add(comm, s, "Reduce", from, to, n, type, op, root); }
ncclResult_t ncclReduceScatter(BUFFERS, ncclRedOp_t op, WHERE) { return add(comm, s, "ReduceScatter", from, to, n, type, op, -1); }
ncclResult_t ncclAllGather(BUFFERS, WHERE) { return add(comm, s, "AllGather", from, to, n, type, -1, -1); }
ncclResult_t ncclBroadcast(BUFFERS, int root, WHERE) { return add(comm, s, "Broadcast", from, to, n, type, -1, root); }
ncclResult_t ncclSend(const void *from, size_t n, ncclDataType_t type, int peer, WHERE) { return add(comm, s, "Send", from, NULL, n, type, -1, peer); }
ncclResult_t ncclRecv(void *to, size_t n, ncclDataType_t type, int peer, WHERE) { return add(comm, s, "Recv", NULL, to, n, type, -1, peer); }

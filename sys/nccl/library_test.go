package nccl_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/sys/nccl"
)

func TestCallsReachALibraryBuiltOnTheHeader(t *testing.T) {
	const source = `
		#include <nccl.h>
		#include <string.h>
		ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int n, ncclUniqueId id, int rank, ncclConfig_t *config) {
			static const ncclConfig_t fresh = NCCL_CONFIG_INITIALIZER;
			if (config->version == fresh.version && memcmp(config, &fresh, sizeof fresh)) return ncclInvalidArgument;
			*comm = (ncclComm_t)(long)(n * 1000 + rank * 100 + id.internal[0] * 10 + id.internal[127]);
			return ncclInProgress;
		}`
	standin.Isolate(t, func() []string {
		include := testenv.CUDAInclude(t)
		if _, err := os.Stat(filepath.Join(include, "nccl.h")); err != nil {
			testenv.Missing(t, "needs NCCL's header: %v", err)
		}
		return []string{"WEFT_LIBNCCL=" + standin.BuildLibrary(t, "libnccl.so.2", source, "-I"+include)}
	}, func() {
		var comm nccl.Comm
		var id nccl.UniqueId
		id.Internal[0], id.Internal[127] = 2, 1
		config := nccl.NewConfig()
		if err := nccl.CommInitRankConfig(&comm, 4, id, 3, &config); !errors.Is(err, nccl.InProgress) || comm != 4321 {
			t.Errorf("CommInitRankConfig gave %d, %v", comm, err)
		}
		if err := nccl.GroupStart(); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "needs a newer NCCL") {
			t.Errorf("a missing function gave %v", err)
		}
	})
}

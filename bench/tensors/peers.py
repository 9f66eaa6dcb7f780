"""Times the operations that main.go lists, as that does. Each line has CuPy's time and checksum, and then PyTorch's."""

import math
import statistics
import sys
import time

import cupy as cp
import torch

MOST = 1 << 26
values = (cp.arange(2 * MOST, dtype=cp.uint32) * cp.uint32(2654435761) >> 24).astype(cp.float32) / 256


def measure(expression, x, y):
    # The loop is compiled with the expression in it, so no call of ours is timed.
    scope = {"cp": cp, "torch": torch}
    exec(f"def loop(calls, x, y):\n for _ in range(calls):\n  {expression}\n return {expression}", scope)

    def one_round(calls):
        torch.cuda.synchronize()
        start = time.perf_counter()
        scope["loop"](calls - 1, x, y)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6 / calls

    one_round(2)
    calls = min(max(int(5000 / one_round(5)), 3), 1000)
    micros = statistics.median(one_round(calls) for _ in range(7))
    result = torch.atleast_1d(torch.as_tensor(scope["loop"](0, x, y), device="cuda")).double()
    return micros, (result * (torch.arange(result.shape[-1], device="cuda") % 7 + 1)).sum().item()


for line in sys.stdin:
    lengths, dtype, in_cupy, in_torch = line.rstrip("\n").split("\t")
    shape = [int(n) for n in lengths.split()]
    x, y = ((values[start : start + math.prod(shape)] * 100).astype(dtype).reshape(shape) for start in (0, MOST))
    print(*measure(in_cupy, x, y), *measure(in_torch, torch.from_dlpack(x), torch.from_dlpack(y)))

"""Times a rival's work for each line of input, such as "cuBLAS 4096 4096 4096", and answers in milliseconds."""

import sys

import torch
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import gelu, scaled_dot_product_attention


@triton.autotune(
    [triton.Config({"BM": 128, "BN": bn, "BK": 64}, num_warps=w, num_stages=s) for bn, w, s in [(256, 8, 3), (256, 8, 4), (128, 4, 4)]],
    key=["m", "n", "k"],
)
@triton.jit
def product(c, a, b, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    down, across = tl.swizzle2d(tl.program_id(0) // (n // BN), tl.program_id(0) % (n // BN), m // BM, n // BN, 8)
    rows, cols, inner = down * BM + tl.arange(0, BM), across * BN + tl.arange(0, BN), tl.arange(0, BK)
    total = tl.zeros((BM, BN), tl.float32)
    for at in range(0, k, BK):
        left = tl.load(a + rows[:, None] * k + (at + inner)[None, :])
        total = tl.dot(left, tl.load(b + (at + inner)[:, None] * n + cols[None, :]), total)
    tl.store(c + rows[:, None] * n + cols[None, :], total.to(tl.bfloat16))


def normal(*shape):
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def work_of(rival, m, n, k):
    if rival in ("cuDNN", "FlashAttention-2"):
        query, key, value = (normal(1, m, n, k) for _ in range(3))

        def attend():
            with sdpa_kernel(SDPBackend.CUDNN_ATTENTION if rival == "cuDNN" else SDPBackend.FLASH_ATTENTION):
                scaled_dot_product_attention(query, key, value, is_causal=True)

        return attend
    if rival == "cuBLASLt":
        a, b, one = normal(m, k).to(torch.float8_e4m3fn), normal(n, k).to(torch.float8_e4m3fn), torch.ones((), device="cuda")
        return lambda: torch._scaled_mm(a, b.T, one, one, out_dtype=torch.bfloat16)
    a, b, c, bias = normal(m, k), normal(k, n), normal(m, n), normal(n)
    if rival == "Triton":
        if m % 128 or n % 256 or k % 64:  # which the kernel doesn't mask
            return None
        return lambda: product[lambda t: (m // t["BM"] * (n // t["BN"]),)](c, a, b, m, n, k)
    if rival == "cuBLAS+GELU":  # The library adds the bias, which leaves the second kernel least to do.
        return lambda: gelu(torch.addmm(bias, a, b, out=c), approximate="tanh")
    return lambda: torch.matmul(a, b, out=c)


for line in sys.stdin:
    rival, *sizes = line.split()
    work = work_of(rival, *map(int, sizes))
    print(triton.testing.do_bench(work, return_mode="median") if work else 0, flush=True)

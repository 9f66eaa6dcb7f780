"""Checks llama against transformers on a random model of Llama 3.2 1B's shapes, and times a step beside torch.compile.

    go build && python3 compare.py ./llama FOLDER

It needs a GPU with 12 GB, and writes 2.5 GB to FOLDER.
"""

import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy
import torch
import torch._inductor.config
import transformers
from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu

CONTEXT, STEPS = 2048, 256
CONFIG = transformers.LlamaConfig(
    hidden_size=2048, intermediate_size=8192, num_hidden_layers=16, num_attention_heads=32, num_key_value_heads=8, vocab_size=128256,
    tie_word_embeddings=True, max_position_embeddings=131072, rms_norm_eps=1e-5, eos_token_id=None, bos_token_id=None,
    rope_parameters=dict(rope_type="llama3", rope_theta=500000.0, factor=32.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=8192),
)


def llama(program: str, folder: Path, prompt: list[int], *flags: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program, "-ids", *flags, folder, " ".join(map(str, prompt))], capture_output=True, text=True, check=True)


def check(program: str, folder: Path, model: transformers.PreTrainedModel, prompt: list[int]) -> None:
    """Fails unless llama is about as near to float32 as transformers itself is in bfloat16."""
    said = llama(program, folder, prompt, "-n", "8", "-logits", str(folder / "logits.npy")).stdout
    tokens = torch.tensor([[int(t) for t in said.split()][:-1]], device="cuda")
    exact = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).cuda()(tokens, logits_to_keep=8).logits[0]
    ours = (torch.from_numpy(numpy.load(folder / "logits.npy")).cuda() - exact).abs().max()
    theirs = (model(tokens, logits_to_keep=8).logits[0] - exact).abs().max()
    print(f"logits reach {exact.abs().max():.3f}; greatest error of llama {ours:.4f}, and of transformers in bfloat16 {theirs:.4f}")
    if not ours <= 2 * theirs:
        sys.exit("llama's logits are wrong")


def compiled_step(model: transformers.PreTrainedModel) -> Callable[[], None]:
    """Returns a replay of a greedy step, with joined projections, a static cache and tuned kernels."""
    heads, key_heads, size, shape, epsilon = CONFIG.num_attention_heads, CONFIG.num_key_value_heads, CONFIG.head_dim, (CONFIG.hidden_size,), CONFIG.rms_norm_eps
    layers = [
        (y, torch.cat([y.self_attn.q_proj.weight, y.self_attn.k_proj.weight, y.self_attn.v_proj.weight]),
         *(torch.randn(1, key_heads, CONTEXT, size, dtype=torch.bfloat16, device="cuda") for _ in range(2)))
        for y in model.model.layers
    ]
    token, position = torch.tensor([1], device="cuda"), torch.tensor([CONTEXT - 1], device="cuda")
    cos, sin = (t[0] for t in model.model.rotary_emb(model.lm_head.weight, torch.arange(CONTEXT, device="cuda")[None]))

    def turn(x: torch.Tensor) -> torch.Tensor:
        first, second = x.chunk(2, -1)
        return x * cos[position] + torch.cat([-second, first], -1) * sin[position]

    @torch.compile(fullgraph=True)
    def step() -> None:
        x = model.model.embed_tokens(token)
        for y, joined, keys, values in layers:
            q, k, v = linear(rms_norm(x, shape, y.input_layernorm.weight, epsilon), joined).view(1, -1, 1, size).split([heads, key_heads, key_heads], 1)
            keys[:, :, position], values[:, :, position] = turn(k), v
            x = x + y.self_attn.o_proj(scaled_dot_product_attention(turn(q), keys, values, enable_gqa=True).view(1, -1))
            h = rms_norm(x, shape, y.post_attention_layernorm.weight, epsilon)
            x = x + y.mlp.down_proj(silu(y.mlp.gate_proj(h)) * y.mlp.up_proj(h))
        token.copy_(model.lm_head(rms_norm(x, shape, model.model.norm.weight, epsilon)).argmax(-1))

    torch._inductor.config.coordinate_descent_tuning = True
    for _ in range(2):
        step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    graph.kept = step  # and so its tensors
    return graph.replay


def microseconds(replay: Callable[[], None]) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(STEPS):
        replay()
    end.record()
    end.synchronize()
    return 1000 * start.elapsed_time(end) / STEPS


def make(folder: Path) -> tuple[transformers.PreTrainedModel, list[int]]:
    """Saves a model, and returns it with a prompt after which the timed steps are at CONTEXT on average."""
    torch.manual_seed(1)
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(CONFIG, dtype=torch.bfloat16)
    model.save_pretrained(folder, max_shard_size="1GB")
    return model, torch.randint(CONFIG.vocab_size, (CONTEXT - STEPS // 2,)).tolist()


def race(program: str, folder: Path, prompt: list[int], replay: Callable[[], None]) -> None:
    ours, theirs = [], []
    for _ in range(3):
        report = llama(program, folder, prompt, "-n", str(STEPS)).stderr
        ours.append(1e6 / float(re.findall(r"([\d.]+) a second", report)[-1]))
        theirs.append(microseconds(replay))
    a, b = statistics.median(ours), statistics.median(theirs)
    print(f"{report}{torch.cuda.get_device_name()}: a step takes llama {a:.0f} µs and torch.compile {b:.0f}, a ratio of {a / b:.2f}")


def main(program: str, folder: Path) -> None:
    model, prompt = make(folder)
    check(program, folder, model, prompt)
    race(program, folder, prompt, compiled_step(model))


if __name__ == "__main__":
    with torch.no_grad():
        main(sys.argv[1], Path(sys.argv[2]))

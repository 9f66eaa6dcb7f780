"""Saves tiny random models with transformers, each with a prompt and the logits of its greedy continuation.

    python3 models.py FOLDER [SCALE]

SCALE multiplies the models' widths and the prompts' lengths. The folders beside this file have a scale of 1.
"""

import json
import sys
from pathlib import Path

import numpy
import torch
import transformers


def save(folder: Path, config: transformers.PretrainedConfig, dtype: torch.dtype, shard: str, length: int) -> None:
    torch.manual_seed(1)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for name, p in model.named_parameters():
        p.data = torch.randn_like(p) * (p.shape[1] ** -0.5 if p.dim() == 2 else 0.3) + ("norm" in name)
        p.data *= 2 if "q_proj" in name else 1  # so that attention is far from even
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    prompt = torch.randint(config.vocab_size, (length,)).tolist()
    tokens, rows = list(prompt), []
    with torch.no_grad():
        for _ in range(6):
            rows.append(model(torch.tensor([tokens])).logits[0, -1].numpy())
            tokens.append(int(rows[-1].argmax()))
    (folder / "tokens.json").write_text(json.dumps({"prompt": prompt, "added": tokens[length:]}))
    numpy.save(folder / "logits.npy", numpy.stack(rows))


def main(root: Path, scale: int) -> None:
    def sizes(hidden: int, inner: int, heads: int, key_heads: int) -> dict[str, int | None]:
        return dict(hidden_size=hidden * scale, intermediate_size=inner * scale, num_attention_heads=heads, num_key_value_heads=key_heads,
                    vocab_size=61 * scale, num_hidden_layers=2, max_position_embeddings=256 * scale, eos_token_id=None, bos_token_id=None)

    trained = dict(original_max_position_embeddings=64 * scale, factor=4.0, rope_theta=1000.0)
    llama3 = dict(rope_type="llama3", low_freq_factor=1.0, high_freq_factor=4.0, **trained)
    linear = dict(rope_type="linear", factor=2.0, rope_theta=500.0)
    cases = {
        "llama3": (transformers.LlamaConfig(**sizes(32, 48, 4, 2), head_dim=16 * scale, tie_word_embeddings=True, rope_parameters=llama3), torch.bfloat16, "1GB", 21),
        "biased": (transformers.LlamaConfig(**sizes(18, 13, 3, 3), attention_bias=True, mlp_bias=True, rope_parameters=linear), torch.float32, f"{16 * scale**2}KB", 9),
        "qwen2": (transformers.Qwen2Config(**sizes(24, 37, 2, 1), rope_parameters=dict(rope_type="yarn", **trained)), torch.float16, "1GB", 70),
        "mistral": (transformers.MistralConfig(**sizes(16, 16, 2, 1)), torch.bfloat16, "1GB", 1),
    }
    for name, (config, dtype, shard, length) in cases.items():
        save(root / name, config, dtype, shard, length * scale)


main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1)

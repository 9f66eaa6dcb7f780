"""Trains tiny tokenizers in the styles of Llama 2, Mistral and Llama 3, and records what each makes of some texts.

    python3 vocabularies.py FOLDER
"""

import json
import sys
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

TEXTS = ["The warp and the weft", "  two  spaces,\n\na tab\tand 12345", "naïve café 織物 🧵", "it's THE loom's", ""]
CORPUS = ["The weft is drawn through the warp, and the loom's shuttle carries it. It's 12 threads  wide."] * 3
WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
START = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])


def byte_level() -> Tokenizer:
    t = Tokenizer(models.BPE(ignore_merges=True))
    t.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(WORDS), "isolated"), pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])
    t.decoder, t.post_processor = decoders.ByteLevel(), processors.Sequence([processors.ByteLevel(), START])
    t.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=290, special_tokens=["<s>"], initial_alphabet=pre_tokenizers.ByteLevel.alphabet()))
    return t


def pieces(legacy: bool) -> Tokenizer:
    t = Tokenizer(models.BPE(byte_fallback=True))
    t.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    t.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=320, special_tokens=["<s>"] + [f"<0x{b:02X}>" for b in range(256)]))
    saved = json.loads(t.to_str())
    saved["added_tokens"] = saved["added_tokens"][:1]  # the bytes are ordinary tokens
    t = Tokenizer.from_str(json.dumps(saved))
    t.pre_tokenizer = None if legacy else pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    t.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]) if legacy else None
    t.decoder, t.post_processor = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]), START
    return t


styles = {"llama2": pieces(True), "mistral": pieces(False), "llama3": byte_level()}
cases = {name: {"tokenizer": json.loads(t.to_str()), "tokens": {text: t.encode(text).ids for text in TEXTS}} for name, t in styles.items()}
(Path(sys.argv[1]) / "vocabularies.json").write_text(json.dumps(cases, separators=(",", ":")))

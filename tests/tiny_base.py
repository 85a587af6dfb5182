"""A tiny transformer with random weights, in the files and under the names that `transformers` saves."""

import json
import string

import numpy as np
import safetensors.numpy

from builders import WORDS

FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")
WIDTH, INNER_WIDTH, HEADS = 16, 24, 2
_SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
_CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation
PIECES = list(dict.fromkeys([*_SPECIAL, *WORDS, *_CHARACTERS, *(f"##{character}" for character in _CHARACTERS)]))


def write_base(folder, family="bert", *, layers=1, positions=64, seed=0):
    """Write a base that knows `builders.WORDS` and spells out other words, and return its folder."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {"model_type": family, "vocab_size": len(PIECES), "max_position_embeddings": positions, "pad_token_id": 1}
    if family == "distilbert":
        config |= {"dim": WIDTH, "hidden_dim": INNER_WIDTH, "n_layers": layers, "n_heads": HEADS}
    else:
        config |= {"hidden_size": WIDTH, "intermediate_size": INNER_WIDTH, "num_hidden_layers": layers}
        config |= {"num_attention_heads": HEADS, "type_vocab_size": 2, "layer_norm_eps": 1e-5}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(_tokenizer()))
    # Unlike `default_rng`, this gives the same numbers in every release, which the stored reference needs.
    rng = np.random.RandomState(seed)
    weights = {
        f"{family.removeprefix('xlm-')}.{name}": rng.normal(name.lower().endswith("norm.weight"), 0.3, shape)
        for name, shape in _shapes(family, layers, positions).items()
    }
    safetensors.numpy.save_file({k: v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors")
    return folder


def _shapes(family, layers, positions):
    if family == "distilbert":
        stack, square = "transformer", [f"attention.{name}_lin" for name in ("q", "k", "v", "out")]
        norms, expand, contract = ["sa_layer_norm", "output_layer_norm"], "ffn.lin1", "ffn.lin2"
    else:
        stack = "encoder"
        square = [f"attention.{name}" for name in ("self.query", "self.key", "self.value", "output.dense")]
        norms = ["attention.output.LayerNorm", "output.LayerNorm"]
        expand, contract = "intermediate.dense", "output.dense"
    layer = dict.fromkeys(square, (WIDTH, WIDTH)) | dict.fromkeys(norms, (WIDTH,))
    layer |= {expand: (INNER_WIDTH, WIDTH), contract: (WIDTH, INNER_WIDTH)}
    parts = {f"{stack}.layer.{index}.{name}": shape for index in range(layers) for name, shape in layer.items()}
    tables = {"word": len(PIECES), "position": positions} | ({} if family == "distilbert" else {"token_type": 2})
    shapes = {f"embeddings.{name}_embeddings.weight": (rows, WIDTH) for name, rows in tables.items()}
    for name, shape in (parts | {"embeddings.LayerNorm": (WIDTH,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def _tokenizer():
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    return {
        "version": "1.0",
        "added_tokens": [{"id": index, "content": piece, **flags} for index, piece in enumerate(_SPECIAL)],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 0], "sep": ["[SEP]", 2]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: index for index, piece in enumerate(PIECES)},
        },
    }

"""Write reference.json: the pieces and states that Hugging Face `transformers` gives, for test_base.py.

It needs `transformers` and `torch`, which the tests do not. Run it from the checkout:

    PYTHONPATH=.:tests python tests/models/encoder/make_reference.py
"""

import json
import tempfile
from pathlib import Path

import torch
import transformers

from tiny_base import FAMILIES, WIDTH, write_base

# No two marks touch: a tokenizer may make one piece of "),", and here a piece never spans two tokens.
TEXT = " It isn't \"bad\" (really) at all, and the plot's unforgettable."
PUBLISHED = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
)


def reference(source, tokenizer):
    pieces = tokenizer.encode(TEXT)
    with torch.no_grad():
        states = transformers.AutoModel.from_pretrained(source).eval()(torch.tensor([pieces])).last_hidden_state
    return {"pieces": pieces, "mean_state": states[0, 1:-1, :WIDTH].mean(dim=0).double().round(decimals=6).tolist()}


def main():
    references = {name: reference(name, transformers.AutoTokenizer.from_pretrained(name)) for name in PUBLISHED}
    for family in FAMILIES:
        with tempfile.TemporaryDirectory() as folder:
            write_base(Path(folder), family, layers=2)
            tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json")
            references[family] = reference(folder, tokenizer)
    entries = {"transformers": transformers.__version__, "text": TEXT, **references}
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items())
    Path(__file__).with_name("reference.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()

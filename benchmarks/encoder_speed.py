"""Time the labelling of parsed sentences: the RNTN, the encoder, and the encoder's base in PyTorch, within one run.

    python benchmarks/encoder_speed.py trees/dev.txt

It needs `torch` and `transformers`. PyTorch gets the easier task: the bare base, on pieces that are ready, in batches
of sentences of like length. Loading and compiling are left out of the rates.
"""

import argparse
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import sst_models
from sst_models.encoder import EncoderModel
from sst_models.encoder.pretrained.files import find_recorded_base
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.ptb import read_trees

PYTORCH_BATCH = 32


def pytorch_pass(encoder: EncoderModel, trees: Corpus) -> Callable[[], None]:
    import torch
    from transformers import AutoModel

    base = AutoModel.from_pretrained(find_recorded_base(encoder.base.record).folder).eval()
    tokenizer = encoder.base.tokenizer
    ids, token_offsets = tokenizer.split(trees.token_lists())
    sentences = [ids[start:end].tolist() for start, end in pairwise(token_offsets[trees.token_offsets])]
    marked = [torch.tensor([tokenizer.start, *pieces, tokenizer.end]) for pieces in sorted(sentences, key=len)]
    padding = base.config.pad_token_id
    batches = [
        torch.nn.utils.rnn.pad_sequence(marked[first : first + PYTORCH_BATCH], batch_first=True, padding_value=padding)
        for first in range(0, len(marked), PYTORCH_BATCH)
    ]

    @torch.inference_mode()
    def run() -> None:
        for batch in batches:
            base(batch, attention_mask=batch != padding)

    return run


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trees", type=Path, help="SST's dev.txt")
    parser.add_argument("--model", default="sst-encoder")
    parser.add_argument("--sentences", type=int, default=320)
    arguments = parser.parse_args()

    trees = read_trees(arguments.trees)[: arguments.sentences]
    rntn, encoder = sst_models.load_model("sst-rntn"), sst_models.load_model(arguments.model)
    runs = {
        "sst-rntn": lambda: rntn.predict(trees),
        arguments.model: lambda: encoder.predict(trees),
        "its base in PyTorch": pytorch_pass(encoder, trees),
    }
    best = {name: min(seconds(run) for _ in range(3)) for name, run in runs.items()}
    for name, taken in best.items():
        ratio = best[arguments.model] / taken
        print(f"{name:24}{len(trees) / taken:10,.1f} sentences a second {ratio:10,.2f} times the encoder's speed")


if __name__ == "__main__":
    main()

"""Rebuild the models that ship with the package.

    python recipes/shipped.py CORPORA -o DIR [step ...]

By default every step runs, in this order, and writes to DIR under its own name:

    film-encoder     RoBERTa with adapters, trained on SST
    encoder          that encoder, trained further on SST and on model-labelled everyday phrases
    implied-encoder  that one, trained further on model-labelled sentences whose sentiment is implied
    branches         three that go on from those two, with people's votes on Yelp sentences
    teacher          the mean of the three
    taught           the teacher's answers for every node of much everyday text
    rntn             an RNTN, trained on those answers and on SST, the ratings and the votes
    sentiment-cards  measures the encoder and the RNTN, and writes each one's README.md

    gold             a treebank of GUM's free genres and MASC, with GUM's dev split for validation
    encoder-parser   MiniLM, tuned on those trees
    silver           its trees for reviews, comments and SST's train sentences
    film-parser      the BiLSTM, trained with its defaults on SST's trees
    parser           that BiLSTM, trained further on the gold and the silver trees
    soften           scales both parsers' span scores by the factor that finds most gold brackets in validation
    parser-cards     measures the two parsers, and writes each one's README.md

DIR/encoder, DIR/rntn, DIR/encoder-parser and DIR/parser go in sst_models/shipped/. Their cards list what CORPORA must
hold. All steps together take about three and a half hours of one core.
"""

import argparse
from pathlib import Path

import parsers
import sentiment

STEPS = {step.__name__.replace("_", "-"): step for step in (*sentiment.STEPS, *parsers.STEPS)}

if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("corpora", type=Path)
    options.add_argument("--output", "-o", type=Path, required=True)
    options.add_argument("steps", nargs="*", metavar="step")
    arguments = options.parse_intermixed_args()
    if unknown := set(arguments.steps) - set(STEPS):
        options.error(f"there is no step called {unknown.pop()}; choose from {', '.join(STEPS)}")
    arguments.output.mkdir(parents=True, exist_ok=True)
    for step in arguments.steps or STEPS:
        STEPS[step](arguments.corpora, arguments.output)

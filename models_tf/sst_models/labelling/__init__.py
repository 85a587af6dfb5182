"""Predictions for every phrase and document of a treebank, for informed labels, filling and guided jobs."""

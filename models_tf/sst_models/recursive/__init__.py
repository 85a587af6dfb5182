"""Recursive sentiment models: any cell on the engine, with a classifier on every node."""

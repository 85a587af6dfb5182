"""Bringing votes back into a treebank."""

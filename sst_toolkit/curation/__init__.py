"""Changing a stored treebank without building it again."""

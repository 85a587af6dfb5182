"""The treebank folder: its schema, its card, and reading and changing it."""

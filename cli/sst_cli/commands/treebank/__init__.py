"""The commands that make, change and show a treebank."""

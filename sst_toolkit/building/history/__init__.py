"""What a stored treebank remembers of its texts, and holds new ones to: ids, splits, corrected trees, removals."""

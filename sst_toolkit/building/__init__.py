"""From source files to a treebank, stage by stage."""

"""The one way in for votes from files, which `build-treebank --votes`, `add` and `job import` share."""

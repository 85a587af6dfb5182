"""Label new text or trees with a model, a batch at a time."""

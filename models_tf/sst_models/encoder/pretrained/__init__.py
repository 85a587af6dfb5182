"""A pretrained base as it is published: its files, tokenizer, weights and forward pass."""

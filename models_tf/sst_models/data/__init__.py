"""What models learn from: labelled examples and word vectors."""

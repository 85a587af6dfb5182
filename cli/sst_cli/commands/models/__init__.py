"""The commands that train, score and run models."""

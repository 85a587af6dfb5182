"""Outside formats, read and written."""

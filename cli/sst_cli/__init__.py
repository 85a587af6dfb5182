"""The `sst` command."""

INTERRUPTED = 130
STOPPED = "Stopped. What is stored is whole: run the command again, or go on training with --resume."

"""The commands that buy votes and turn them into labels."""

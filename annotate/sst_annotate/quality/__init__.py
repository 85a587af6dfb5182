"""How good the votes and the labels are."""

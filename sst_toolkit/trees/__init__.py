"""Binary trees as flat arrays, their phrases, and the notations that they come in."""

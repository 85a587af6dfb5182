"""The review screen, on which the owner corrects labels and trees."""

"""From votes to labels, with a file for each method."""

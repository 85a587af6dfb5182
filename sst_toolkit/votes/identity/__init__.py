"""Which stored vote, if any, each row of a table is."""

"""The record of votes, who cast them, and the simplest ways from votes to labels."""

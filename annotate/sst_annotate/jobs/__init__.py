"""Choosing what to ask judges, and writing the job."""

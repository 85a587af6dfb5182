"""Bytes into text and tables, and atomic writes."""

"""Runs a rounded plan in NumPy, in the C's order of operations."""

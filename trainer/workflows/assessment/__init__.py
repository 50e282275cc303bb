"""Judges a finished model: on further data, on history, and in its report."""

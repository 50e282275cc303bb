"""Prints a rounded plan as C."""

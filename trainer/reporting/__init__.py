"""Plots and HTML pages. They show what the workflows found, and compute no verdict."""

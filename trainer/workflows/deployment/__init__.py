"""A fitted model as users hold it: rounded, run on tables, and put into words."""

"""Number formats, and the constants of the functions that stand in for libm."""

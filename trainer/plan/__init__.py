"""The record that every method lowers to, its JSON form and its rounding."""

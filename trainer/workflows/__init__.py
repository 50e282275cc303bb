"""The jobs that users ask for: fit, convert, export and verify."""

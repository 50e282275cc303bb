"""Compiles an export and runs it, on the host and on emulated chips."""

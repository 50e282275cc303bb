"""Trims each unit of a lot, and keeps the lot's images and records."""

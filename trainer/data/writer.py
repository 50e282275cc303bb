"""Keeps users' text harmless in the CSV files that sensorkiln writes."""


def as_text_cell(text: str) -> str:
    """Quote text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text

"""Markdown tables."""


def print_table(header, rows):
    """Print rows under a header. Floats get three significant digits."""
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |")
    print(flush=True)

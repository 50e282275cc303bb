"""The reference for integers. All is int64, in which `>>` rounds down as the C's shifts do.

Arrays hold one signal per row and one sample per column. Integer sums are exact in any order.
"""

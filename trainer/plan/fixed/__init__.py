"""A plan in integers.

Each block has a record of its tables, which can prove that nothing overflows in it, and a function
that rounds it. Rounding tries formats from the finest down, and takes the first that is proved.
"""

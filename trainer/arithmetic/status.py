"""The flags that come with every prediction."""

from enum import IntFlag


class Status(IntFlag):
    """Bit flags with the same values as the C's. 0 means that all is well."""

    INVALID_INPUT = 1
    OUTSIDE_TRAINING = 2
    OUTPUT_LIMITED = 4
    WARMING_UP = 8
    ASSAY_REJECTED = 16
    UNCALIBRATED = 32

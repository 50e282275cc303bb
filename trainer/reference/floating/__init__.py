"""The reference for float32 and float64. Arrays hold one signal per row, one sample per column."""

"""Turn a table of measurements into microcontroller C that equals Python to the bit."""

__version__ = "0.1.0"

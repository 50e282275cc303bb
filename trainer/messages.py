"""The loggers through which the library talks. The command line prints both to standard error."""

import logging

notes = logging.getLogger("sensorkiln.notes")
"""What the user should know. Warnings tell of data that was left out."""

progress = logging.getLogger("sensorkiln.progress")
"""What a long job is doing now, at level INFO. Each message replaces the one before."""

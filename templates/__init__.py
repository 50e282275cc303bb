"""Jinja templates of the generated C. Their names mirror sensorkiln.reference."""

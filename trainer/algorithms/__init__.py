"""Plain array functions that the estimators share."""

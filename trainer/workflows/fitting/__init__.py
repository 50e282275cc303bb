"""From prepared rows, or a fitted estimator, to a validated model."""

"""From a table to the rows that a model is fitted and scored on."""

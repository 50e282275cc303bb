"""From a model to a folder of C, and the proof that this C equals Python."""

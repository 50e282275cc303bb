"""What a model costs on a chip, and which model a budget allows."""

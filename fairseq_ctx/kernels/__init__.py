"""The arithmetic of training and search, chosen by what the processor has."""

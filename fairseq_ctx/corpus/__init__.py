"""Documents, and the files that they come in. No PyTorch."""

"""The engine that runs checkpoints, on PyTorch."""

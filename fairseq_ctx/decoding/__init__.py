"""Search and scoring in document order. Only the engine in `pytorch` needs PyTorch."""

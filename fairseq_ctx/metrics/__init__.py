"""Scores of any system's output. No PyTorch."""

"""Contrastive test sets and their controls. No PyTorch."""

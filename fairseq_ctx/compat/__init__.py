"""Every workaround for a version of fairseq, PyTorch or Python, each with its reason."""

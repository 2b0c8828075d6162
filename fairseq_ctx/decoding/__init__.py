"""Search in document order, and scoring."""

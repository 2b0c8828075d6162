"""From text to what a model sees: vocabulary, document index, context windows and batches.

`vocabulary`, `index`, `binary`, `prepare`, `window` and `wave` need no PyTorch.
"""

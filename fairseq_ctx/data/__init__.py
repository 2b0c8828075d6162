"""From text to what a model sees: vocabulary, document index, context windows and batches.

Only `packing`, `batch` and `dataset` need PyTorch.
"""

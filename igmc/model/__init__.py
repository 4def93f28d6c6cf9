"""A trained model as NumPy arrays, and predictions from it. Nothing here imports torch."""

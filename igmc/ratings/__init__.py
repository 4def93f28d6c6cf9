"""The domain alone: ratings, their ids, scale and split, and the bias baseline."""

"""The forms in which a matrix comes, and goes back."""

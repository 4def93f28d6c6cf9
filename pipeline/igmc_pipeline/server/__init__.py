"""The HTTP server: a model that follows a store of new ratings."""

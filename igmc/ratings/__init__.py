"""Ratings from people's files and tables: read, ids, scale, split."""

"""Candidates for lists, their inputs, and the examples that a ranker learns from."""

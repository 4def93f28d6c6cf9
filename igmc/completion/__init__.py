"""Matrices with holes in, and the same matrices out, filled."""

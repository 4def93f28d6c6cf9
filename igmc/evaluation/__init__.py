"""Measuring a model beside the baselines."""

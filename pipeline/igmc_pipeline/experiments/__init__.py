"""The paper's experiments, and our own, run through the public stages."""

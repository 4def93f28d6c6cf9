"""Times the product beside its peers: in one run, on the same pairs, with the results compared."""

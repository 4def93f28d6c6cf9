"""Our lists beside tuned peers."""

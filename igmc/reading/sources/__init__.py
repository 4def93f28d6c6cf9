"""Each kind of file or table, opened as a `Sheet`."""

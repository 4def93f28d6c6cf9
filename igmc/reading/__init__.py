"""Files and tables in, result tables out."""

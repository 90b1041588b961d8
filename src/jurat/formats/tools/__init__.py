"""Other tools' results, as the rows of a score table."""

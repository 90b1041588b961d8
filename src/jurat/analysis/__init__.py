"""Pure functions from score tables to frozen results."""

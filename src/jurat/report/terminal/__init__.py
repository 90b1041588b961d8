"""Results as they are printed, one file for each command."""

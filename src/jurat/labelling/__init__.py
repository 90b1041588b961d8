"""The blind labelling page and its sheets."""

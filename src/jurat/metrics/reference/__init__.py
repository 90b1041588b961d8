"""Metrics that set an output against the references of its case."""

"""Metrics whose scores come from a model."""

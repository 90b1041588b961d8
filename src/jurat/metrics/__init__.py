"""Checks, reference metrics and judges."""

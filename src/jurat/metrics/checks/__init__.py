"""Deterministic checks: each passes or fails one output, and says why."""

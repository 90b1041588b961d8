"""Jurat: is this change to an LLM application safe to ship?"""

__version__ = "0.1.0"

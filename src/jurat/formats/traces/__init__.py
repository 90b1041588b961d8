"""Production logs, as a stream of requests."""

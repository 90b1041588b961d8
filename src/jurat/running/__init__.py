"""Cases by systems by metrics: concurrency, cache and resume."""

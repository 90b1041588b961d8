"""The ways of getting a reply, with retries and rate limits."""

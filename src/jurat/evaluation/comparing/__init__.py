"""`jurat compare`: a verdict on scores that exist already, in the store or in a table."""

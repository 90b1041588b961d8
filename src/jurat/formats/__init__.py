"""Reading and writing tables and logs."""

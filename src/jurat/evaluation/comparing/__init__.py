"""`jurat compare`: a verdict on scores that exist already.

`runs` compares two stored systems, which `alignment` lines up. `table` compares two systems of a file, once
`lost_rows` has made missing the scores that stand for nothing.
"""

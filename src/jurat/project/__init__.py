"""The project file. `file` checks and loads it, and `errors` explains what is wrong with it.

`provenance` names the project, or the table in its place, that a result was made from.
"""

"""Results in and out.

`importing.py` turns other tools' logs into a score table and cases, and `explain.py` says what it wrote.
`export.py` writes a stored run as a score table or a run file, and `baseline.py` one of its systems as a
baseline. `accept.py` makes that the gate's baseline.
"""

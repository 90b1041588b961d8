"""The release gate: pure functions from a score table to a verdict.

Start at `evaluate`, which calls the rest, and at `results`, which it returns. `pairing` and `compared` line
up the two systems' scores case by case, and `non_inferiority` is the statistical test. Each source in
`evidence/` answers the gate's questions with `findings`, and the one table in `decision` turns those into the
verdict. `figures/` and `explain/` put it into numbers and sentences, and change nothing.

`suite/` settles an inconclusive verdict on the cases at hand, from their repeats. `unpaired/` decides where
the two systems had different cases.

`check` refuses a gate that would test nothing, `sequential` stops a run early, `coverage` says which cases
count after such a stop, `case_changes` says which cases broke, `causes/` what they share, and `blame`
whether retrieval broke them.
"""

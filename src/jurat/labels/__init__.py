"""Labels from people: which outputs to label, how they are labelled, and what the labels say of a judge.

Read it in the order in which a label is made and used:

1. `sampling` draws a stratified random sample, and `draws` makes one for a run and keeps it.
2. `batch` turns a draw into items for a rater, who sees only what `blind` allows, on the `page` or a `sheet`.
   `assignment` says which of them fall to which rater.
3. `samples` reads a draw's labels back into a score table. `known` finds every other label on the same
   outputs, and `earlier` warns of those that no longer fit.
4. `correction` corrects the judge's figures for the gate, and `calibration` says if it can be trusted.

All of them read and write through the `book`, which joins the store with the committed labels `file`.
`sharing` says what only this machine knows.
"""

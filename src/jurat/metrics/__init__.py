"""Metrics give each output a score. They never touch the store, and ask a model only through `ask`.

Read `base` for what every metric is given and gives back, `registry` for the list of types, and `fields` for
the three methods that most of them implement. The metrics themselves are in `checks` (pass or fail, in
code), `reference` (closeness to a reference text), `retrieval` and `judges` (a model decides). `turns`
applies any of them to a conversation.
"""

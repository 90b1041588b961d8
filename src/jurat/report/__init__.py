"""A verdict as terminal text, HTML, Markdown and JUnit. Nothing here computes a statistic or decides.

Four modules say what a result means, once for every format: `sentences`, `tables`, `cases` and `next_steps`.
They draw on `suite`, `costs` and `increases`, and for passages and steps on `lead_ups` and `alignment`.
`deciding` finds what a verdict rests on, `key_figure` puts that in words, and `case_filter` names its cases.
`labels` words a case's labels.
`terminal`, `html`, `markdown` and `junit` only lay that out, `files` writes it, and `stale` removes
what an earlier run wrote.
"""

"""A verdict as terminal text, HTML, Markdown and JUnit. Nothing here computes a statistic or decides.

Four modules say what a result means, once for every format: `sentences`, `tables`, `cases` and `next_steps`.
They draw on `suite`, `costs` and `increases`, and for passages and steps on `lead_ups` and `alignment`.
`terminal`, `html`, `markdown` and `junit` only lay that out, `files` writes it, and `stale` removes
what an earlier run wrote.
"""

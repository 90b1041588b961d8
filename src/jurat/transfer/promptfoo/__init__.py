"""`jurat init --from`: a promptfoo config as a Jurat project. Nothing that the config names is run.

Start at `project.py`. `nodes.py` reads the config with its line numbers, and `notes.py` lists what was
not translated. `tests.py` and `csv_tests.py` read the tests, which `columns.py` makes into cases.
`prompts.py`, by way of `nunjucks.py`, and `providers.py` give the systems, with `models.py`, `endpoints.py`
and `scripts.py` for each kind of provider and `environment.py` for their secrets. `assertions.py` reads the
assertions, with `judges.py`, `javascript.py` and `python_assertions.py`, and `metrics.py` gathers them into
metrics. `project_file.py` and `explain.py` put it all in words.
"""

"""Production logs, as a stream of requests, of signals about how they went, and of the work behind them.

`entries.py` has those types. `plain.py` reads an application's own log, and each tracer has a module with
a `NAME`, `recognises` and `entries`. `reading.py` reads the files, and gives each row to the right one.

A trace also gives `operations.py` its calls to models, tools and retrievers, of which `assembly.py` makes a
trajectory and passages. `spans.py` reads one OpenTelemetry span, for a file and for a running system alike.
"""

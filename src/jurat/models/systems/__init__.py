"""The systems under test.

`config.py` turns a case into a system's request. A system that is not a language model is answered by
`function.py`, `endpoint.py`, `command.py` or `recorded.py`. `replies.py` reads what such code gives back.
`span_capture.py` collects a function's OpenTelemetry spans, and `traced.py` adds what they say to its reply.
"""

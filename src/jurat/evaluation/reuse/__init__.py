"""What a run takes from earlier ones, and what it must then say.

`stale_code` warns of cached replies from code that has changed, and `earlier_verdicts` finds the earlier
tries of one change. `run_file` hands a run to another machine, and `pins` commits a labelled one, whose
replies `replay` takes, so that every machine decides on the outputs that people saw.
"""

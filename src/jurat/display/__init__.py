"""One way to show a user's text, for the terminal, the reports, the labelling page and sheets.

Nothing here changes what a judge is sent or what a label is bound to. Read in this order:

- `transcript.py`: an `Entry` is a turn, or a tool call with its result. It finds those of an output, and
  `chat.py` those of a case. `json_text.py` gives their JSON one spelling.
- `plain_text.py`: a case and an output as text, for the terminal and for a sheet's cells.
- `view.py`: the same as JSON for a page, and `markdown.py`: how a text's Markdown is laid out there.
- `texts.js` and `texts.css` draw that JSON in every page.
"""

"""One way to show a user's text, for the terminal, the reports, the labelling page and sheets.

`transcript` words an output's turns, tool calls and passages, and `json_text` respells JSON for reading.
`texts.js` and `texts.css` draw them in both pages.
"""

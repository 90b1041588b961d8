"""Results as one HTML file that works offline.

`page` fills the templates, with the geometry from `plots` and the cases that `cases` embeds as JSON.
`lead_ups` adds their passages and trajectories.
"""

"""The same rows give the same result from any file, except that the result names the file."""


def without_source(done):
    """A command's JSON, less the field that names its files."""
    return {name: value for name, value in done.json.items() if name != "source"}

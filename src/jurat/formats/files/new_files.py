"""Several new files, written all together or not at all."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from jurat.errors import InputError


def write_new_files(files: Mapping[Path, bytes]) -> list[Path]:
    """A file that exists with the same content is left as it is. With other content, nothing is written."""
    absent = []
    for path, content in files.items():
        if not (path.exists() or path.is_symlink()):
            absent.append(path)
        elif not path.is_file() or path.read_bytes() != content:
            raise InputError(f"{path} exists already and was left alone. Name another folder.")
    written = []
    try:
        for path in absent:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                written.append(path)
                file.write(files[path])
    except BaseException:
        for path in written:
            path.unlink()
        raise
    return list(files)

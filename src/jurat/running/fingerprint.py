"""Telling whether the user's code changed, so that its old replies are not taken for new ones."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from jurat.records import digest

_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb"}
_PROMPTS = {".txt", ".md", ".j2", ".jinja", ".jinja2", ".prompt", ".yaml", ".yml", ".toml", ".json"}
_NOT_OWN = {"node_modules", "site-packages", "dist-packages", "__pycache__"}
_MOST_FOLDERS = 5_000
_WORD = re.compile(rb"[\w.\x80-\xff-]+")
_JURAT = Path(__file__).resolve().parents[1]

_first_seen: dict[Path, str] = {}


def code_fingerprint(root: Path) -> str | None:
    """A hash of the code in a project's folder, and of the prompt and settings files that the code names.

    Modules that are not loaded count too, since a function may import them when it is called. It is `None`
    where it cannot be trusted: this process may still hold modules from before an edit.
    """
    root = root.resolve()
    if (digests := _digests(root, _own_files(root))) is None:
        return None
    found = digest(digests)
    return found if _first_seen.setdefault(root, found) == found else None


def source_digests(root: Path, project_file: Path | None) -> dict[str, str]:
    """A hash of each such file, by its path from `root`. It is empty where they cannot be listed.

    The project is often in a folder beside the application. So the folders of the modules that it has
    imported from elsewhere in its git repository count too. The project file does not: Jurat reads that.
    """
    root = root.resolve()
    files = _own_files(root)
    for folder in _imported_folders(root) if files is not None else ():
        beside = _own_files(folder, whole=not root.is_relative_to(folder)) or []
        files = sorted({*(files or ()), *beside})
    if files and project_file:
        files = [path for path in files if path != root / project_file.name]
    return _digests(root, files) or {}


def changed_files(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The paths that differ between two lists of `source_digests`.

    A new source file changes nothing until another imports it. One outside the project's folder is not always
    listed, because which modules are loaded depends on how Jurat was started.
    """
    added = (path for path in now.keys() - then.keys() if Path(path).suffix not in _CODE)
    inside = (path for path in {*added, *(then.keys() - now.keys())} if not path.startswith("../"))
    return sorted({*inside, *(path for path in then.keys() & now.keys() if then[path] != now[path])})


def _digests(root: Path, files: Iterable[Path] | None) -> dict[str, str] | None:
    """Line ends do not count, as git changes them from one machine to another."""
    if files is None:
        return None
    found, words = {}, set[str]()
    try:
        for path in sorted(files, key=lambda path: path.suffix not in _CODE):
            name = Path(os.path.relpath(path, root))
            if path.suffix in _CODE or {name.name, name.parent.name} & words:
                content = path.read_bytes().replace(b"\r\n", b"\n")
                found[name.as_posix()] = hashlib.sha256(content).hexdigest()[:16]
                words.update(map(os.fsdecode, set(_WORD.findall(content))) if path.suffix in _CODE else ())
    except OSError:
        return None
    return found


def _own_files(root: Path, *, whole: bool = True) -> list[Path] | None:
    files: list[Path] = []
    for count, (folder, folders, names) in enumerate(os.walk(root, followlinks=True)):
        if count > _MOST_FOLDERS:
            return None
        if count and ("pyvenv.cfg" in names or "conda-meta" in folders):
            folders.clear()
            continue
        folders[:] = [name for name in folders if whole and not name.startswith(".") and name not in _NOT_OWN]
        wanted = (name for name in names if name[0] != "." and name.endswith((*_CODE, *_PROMPTS)))
        files += [Path(folder, name) for name in wanted]
    return sorted(files)


def _imported_folders(root: Path) -> list[Path]:
    repository = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    if repository == root:
        return []
    paths = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    folders = map(Path.resolve, {Path(path).parent for path in paths if isinstance(path, str)})
    not_own = (root, _JURAT, Path(os.__file__).resolve().parent)
    return [
        folder
        for folder in folders
        if folder.is_relative_to(repository)
        and not any(map(folder.is_relative_to, not_own))
        and not any(part in _NOT_OWN or part[0] == "." for part in folder.relative_to(repository).parts)
    ]

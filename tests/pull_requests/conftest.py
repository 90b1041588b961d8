import shutil
from contextlib import chdir, contextmanager
from itertools import count
from pathlib import Path

import pytest
from support.shop import calls, write_shop


@pytest.fixture
def shop(jurat):
    """Writes the project with these settings, and accepts its first run."""

    def accepted(**settings):
        write_shop(**settings)
        jurat("run")
        assert jurat("accept").code == 0
        calls()

    return accepted


@pytest.fixture
def clone(tmp_path_factory):
    """Inside it, the folder is a copy of the present one without its store."""
    numbers = count()

    @contextmanager
    def elsewhere():
        folder = tmp_path_factory.mktemp(f"clone-{next(numbers)}")
        ignored = shutil.ignore_patterns(".jurat", "calls.log", "__pycache__")
        shutil.copytree(Path(), folder, ignore=ignored, dirs_exist_ok=True)
        with chdir(folder):
            yield folder

    return elsewhere

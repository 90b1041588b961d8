"""What a run left in its store, and waiting for a process to get somewhere."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from jurat.store.database import Store

PATIENCE = 300
"""Seconds after which a test gives up. Nothing is expected to take nearly as long."""


def store_in(folder):
    return Path(folder, ".jurat", "jurat.db")


def query(folder, sql):
    with closing(sqlite3.connect(store_in(folder), timeout=PATIENCE)) as db:
        return db.execute(sql).fetchall()


def outcome(folder, number=None):
    """A finished run's outputs and scores, without what differs from run to run: times and ids."""
    with Store.open(store_in(folder), create=False) as store:
        run = store.run(number)
        outputs = [(o.case_id, o.system, o.reply and o.reply.text, o.error) for o in store.outputs(run)]
        return outputs, [replace(score, calls=()) for score in store.scores(run)]


def until(reached, *processes):
    """Wait for a condition, for as long as these processes live."""
    deadline = time.monotonic() + PATIENCE
    while not reached():
        for process in processes:
            assert process.poll() is None or reached(), process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def ended(process):
    """The exit code and both streams."""
    try:
        out, err = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    return process.returncode, out, err


def lines(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []

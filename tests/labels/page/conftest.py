from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def jurat(jurat):
    """In a thread of its own, because Playwright keeps an event loop running in this one."""
    with ThreadPoolExecutor(1) as thread:
        yield lambda *arguments: thread.submit(jurat, *arguments).result()

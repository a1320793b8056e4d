import logging

import pytest


@pytest.fixture(autouse=True)
def no_logged_errors(caplog):
    """The fold and the rules log a bug and carry on, so a test has to look for it."""
    yield
    assert [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR] == []

import os

import pytest

os.environ["HF_HUB_OFFLINE"] = "1"  # No test may download.


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::reverie.ReverieWarning")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def with_own_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))

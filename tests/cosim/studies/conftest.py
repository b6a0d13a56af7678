import pytest

from tests.cosim.studies.studying import Diary


@pytest.fixture
def diary(tmp_path, monkeypatch):
    monkeypatch.setenv("DIARY", str(tmp_path / "diary"))
    return Diary(tmp_path / "diary")


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes most of a small study's time."""
    monkeypatch.setattr("cosim.studies.run.write_outputs", lambda result: None)

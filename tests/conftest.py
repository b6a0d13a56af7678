import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keep every test away from the user's cache and maps, and from the public Overpass server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COSIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("COSIM_OVERPASS_URL", "http://127.0.0.1:9/api/interpreter")
        patch.delenv("COSIM_MAPS", raising=False)
        yield


@pytest.fixture(scope="session")
def test_data():
    """The folder of outside maps, snapshots and reference runs."""
    if "COSIM_TEST_DATA" not in os.environ:
        pytest.skip("COSIM_TEST_DATA is not set")
    return Path(os.environ["COSIM_TEST_DATA"]).resolve()

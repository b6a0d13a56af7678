import pickle
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save

from models import weights as module
from models.weights import load_weights, pack_weights
from tests.models.graphs import TINY, random_weights


def test_round_trip(tmp_path):
    weights, path = random_weights(), tmp_path / "w.safetensors"
    path.write_bytes(pack_weights(weights))
    loaded = load_weights(path)
    assert (loaded.architecture, loaded.provenance) == (TINY, {"seed": 0})
    for name, array in weights.tensors.items():
        np.testing.assert_allclose(loaded.tensors[name], array, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda good: b"", "damaged, or not a safetensors"),
        (lambda good: good[:-100], "damaged, or not a safetensors"),
        (lambda good: good[:-1] + bytes([good[-1] ^ 1]), "weights are damaged"),
        (lambda good: pickle.dumps({"a": 1}), "not a safetensors"),
        (lambda good: save({"a": np.zeros(2)}), "not weights of this program"),
        (lambda good: pack_weights(replace(random_weights(), architecture=replace(TINY, width=8))), "do not match"),
    ],
)
def test_bad_files_are_named(tmp_path, content, message):
    path = tmp_path / "w.safetensors"
    path.write_bytes(content(pack_weights(random_weights())))
    with pytest.raises(ValueError, match=f"w.safetensors: .*{message}"):
        load_weights(path)


def test_missing_and_newer_files(tmp_path, monkeypatch):
    path = tmp_path / "w.safetensors"
    with pytest.raises(ValueError, match="no such weights file"):
        load_weights(path)
    with monkeypatch.context() as patch:
        patch.setattr(module, "FORMAT", 2)
        path.write_bytes(pack_weights(random_weights()))
    with pytest.raises(ValueError, match="format 2; upgrade"):
        load_weights(path)

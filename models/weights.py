"""Weights files: safetensors, with the architecture and the provenance in the header. Nothing is ever unpickled."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from models.graph import Singles, edge_inputs

FORMAT = 1
SHIPPED = Path(__file__).with_name("gine.safetensors")
_REMEDY = "give a weights.safetensors written by `cosim train`, or leave the weights out to use the shipped ones"


@dataclass(frozen=True)
class Architecture:
    features: str  # the name of the feature set that the network reads
    node_features: int
    link_features: int
    width: int = 256
    layers: int = 3

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of each tensor, by its name in `Gine.state_dict()`."""
        width = self.width
        weights: dict[str, tuple[int, ...]] = {
            "embed": (width, self.node_features),
            "head": (width, 2 * width + self.link_features),
            "out": (1, width),
        }
        for k in range(self.layers):
            weights |= {f"layers.{k}.{part}": (width, width) for part in ("edge.3", "conv.nn.0", "conv.nn.3")}
            weights |= {f"layers.{k}.edge.0": (width, edge_inputs().shape[1]), f"layers.{k}.conv.nn.1": (width,)}
        return (
            {f"{name}.weight": shape for name, shape in weights.items()}
            | {f"{name}.bias": shape[:1] for name, shape in weights.items()}
            | {f"layers.{k}.conv.eps": (1,) for k in range(self.layers)}
        )


@dataclass(frozen=True, eq=False)
class Weights:
    architecture: Architecture
    tensors: Mapping[str, Singles]
    provenance: Mapping[str, Any]


def pack_weights(weights: Weights) -> bytes:
    """Return the content of a weights file. Tensors are stored in half precision."""
    tensors = {name: array.astype(np.float16) for name, array in weights.tensors.items()}
    header = {
        "format": FORMAT,
        "architecture": asdict(weights.architecture),
        "provenance": weights.provenance,
        "checksum": _checksum(tensors),
    }
    return save(tensors, {"v2x-cosim": json.dumps(header)})


def load_weights(path: Path) -> Weights:
    """Read a weights file, or raise ValueError saying what is wrong with it."""
    if not path.is_file():
        raise ValueError(f"{path}: no such weights file; {_REMEDY}")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["v2x-cosim"])
            tensors = file.get_tensors()
        if header["format"] > FORMAT:
            raise ValueError(f"{path}: these weights have format {header['format']}; upgrade v2x-cosim to read them")
        architecture = Architecture(**header["architecture"])
        fitting = architecture.layers < len(tensors) and architecture.shapes() == {
            name: array.shape for name, array in tensors.items()
        }
        intact, provenance = header["checksum"] == _checksum(tensors), header["provenance"]
    except (SafetensorError, OSError, json.JSONDecodeError) as error:
        raise ValueError(f"{path}: damaged, or not a safetensors file ({error}); {_REMEDY}") from error
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path}: these are not weights of this program's network; {_REMEDY}") from error
    if not fitting:
        raise ValueError(f"{path}: the tensors do not match the architecture in the header; {_REMEDY}")
    if not intact or not all(np.isfinite(array).all() for array in tensors.values()):
        raise ValueError(f"{path}: the weights are damaged; copy the file again, or {_REMEDY}")
    return Weights(architecture, {name: array.astype(np.float32) for name, array in tensors.items()}, provenance)


def _checksum(tensors: Mapping[str, NDArray[Any]]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))

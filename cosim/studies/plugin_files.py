"""What a user's agent or channel is made of: its code, the modules that it imports from beside it, and its weights."""

import ast
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cosim.plugins import CHANNEL, Kind
from cosim.results.provenance import RAY_TRACED
from cosim.studies.parcels import Contents, Parcel, fingerprint
from scenarios.errors import InputError
from scenarios.maps.cache import checksum
from scenarios.names import plain

_OUR_PACKAGES = {"cosim", "scenarios", "radio", "agents", "models"}


@dataclass(frozen=True)
class Plugin:
    """An agent's or a channel's table, in a form that can be set up on another machine."""

    key: str  # changes with anything that can change the plug-in's behaviour, and not with where its files are
    table: dict[str, Any]
    code: Parcel | None
    weights: Parcel | None

    def unpack(self, contents: Contents) -> dict[str, Any]:
        """Return the table with this machine's paths, and make the code importable."""
        table = dict(self.table)
        if self.code:
            folder, home = self.code.unpack(contents), str(self.code.home)
            sys.path.insert(sys.path.index(home) if home in sys.path else len(sys.path), str(folder))
            if ".py:" in table["use"].lower():
                table["use"] = str(folder / table["use"])
            self._forget_modules(folder)
        if self.weights:
            table["weights"] = str(self.weights.unpack(contents) / table["weights"])
        return table

    def _forget_modules(self, folder: Path) -> None:
        """Have the code imported afresh: what it kept from an earlier run would tie results to the order of runs."""
        assert self.code is not None
        files = {str(folder / name) for name in self.code.checksums}
        for name, module in list(sys.modules.items()):
            if getattr(module, "__dict__", {}).get("__file__") in files:
                del sys.modules[name]


def pack_plugin(kind: Kind, name: str, table: Mapping[str, Any], contents: dict[str, bytes]) -> Plugin:
    """Gather the files of a plug-in that has been loaded."""
    use = str(table.get("use") or name)
    use = use if ":" in use or plain(use) in kind.shipped else kind.known()[plain(use)]
    table = dict(table) | {"use": use if ":" in use else plain(use)}
    code = weights = installed = None
    where, _, class_name = use.rpartition(":")
    if where == "__main__":
        raise InputError(f"{kind.table} {name!r}: workers cannot import your script; name it as FILE.py:{class_name}")
    if where.lower().endswith(".py"):
        file = Path(where).absolute()
        code = _pack_code(file.parent, [file], contents)
        table["use"] = f"{file.name}:{class_name}"
    elif where and (top := where.partition(".")[0]) not in _OUR_PACKAGES:
        file = Path(str(sys.modules[where].__file__))
        home = file.parents[where.count(".") + (file.stem == "__init__")]
        if any(map(file.is_relative_to, (*site.getsitepackages(), site.getusersitepackages()))):
            installed = fingerprint([checksum(path) for path in sorted({file, *_module_files(home, top)})])
        else:
            code = _pack_code(home, _module_files(home, top), contents)
    elif kind is CHANNEL and table["use"] in RAY_TRACED:
        installed = version("sionna-rt")
    if isinstance(table.get("weights"), str) and (file := Path(table["weights"])).is_file():
        weights = Parcel.pack(file.parent, {file.name: file.read_bytes()}, contents)
        table["weights"] = file.name
    parts = (table, installed, *(parcel and parcel.checksums for parcel in (code, weights)))
    return Plugin(fingerprint(parts), table, code, weights)


def _pack_code(home: Path, files: list[Path], contents: dict[str, bytes]) -> Parcel:
    sources: dict[str, bytes] = {}
    while files:
        file = files.pop()
        if (name := file.relative_to(home).as_posix()) not in sources:
            sources[name] = file.read_bytes()
            files += (path for top in _imports(sources[name]) - _OUR_PACKAGES for path in _module_files(home, top))
    return Parcel.pack(home, sources, contents)


def _module_files(home: Path, name: str) -> list[Path]:
    return [path for path in (home / f"{name}.py", *(home / name).rglob("*.py")) if path.is_file()]


def _imports(source: bytes) -> set[str]:
    """Return the top-level modules that the source imports anywhere, in its functions too."""
    with suppress(SyntaxError, ValueError):  # a broken file of a package matters only once it is imported
        return {name.partition(".")[0] for node in ast.walk(ast.parse(source)) for name in _imported(node)}
    return set()


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield node.module

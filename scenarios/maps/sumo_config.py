"""A private copy of a SUMO scenario that writes nothing, so that the user's folder stays as it is."""

import hashlib
import html
import re
from collections.abc import Iterator
from os.path import expandvars
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from scenarios.errors import InputError
from scenarios.maps.map_file import check_file, opened
from scenarios.sumo_programs import run_program

CONFIG_FILE = "scenario.sumocfg"
_NOWHERE = "NUL"  # SUMO's name for discarded output, on every system
_INPUTS = {
    "net-file": ("net", "n"),
    "route-files": ("routes", "r"),
    "additional-files": ("additional", "a"),
    "weight-files": ("weights", "w"),
    "load-state": (),
    "astar.all-distances": (),
    "astar.landmark-distances": (),
}
_DROPPED_SECTIONS = ("output", "report", "traci_server", "gui_only")
_OUTPUT_OPTION = re.compile(r"(^|[.-])(output|file)$")
_INCLUDE = re.compile(rb"""<include\s+href\s*=\s*(["'])(.*?)\1""")
_MAY_NAME_FILES = re.compile(rb"""<include|\b(file|dest|output)(\s*=|["'])""")


def is_sumo_config(path: Path) -> bool:
    """Tell a SUMO scenario by its name."""
    return path.name.lower().endswith((".sumocfg", ".sumo.cfg"))


def is_true(text: str) -> bool:
    """Read a truth value as SUMO does."""
    return text.lower() in ("1", "true", "yes", "on", "x", "t")


def _existing(name: str, named_in: Path) -> Path:
    path = named_in.parent / Path(unquote(expandvars(name.strip())).replace("\\", "/")).expanduser()
    if not path.is_file():
        raise InputError(f"{named_in}: it names {path}, which does not exist; correct the name or supply the file")
    check_file(path, "cut the scenario down with SUMO's cutRoutes.py and netconvert")
    return path.resolve()


def inputs_of(config: Path) -> dict[str, list[Path]]:
    """Return the files that a .sumocfg names, by option."""
    with opened(config) as file:
        given = {
            option.tag: option.get("value") or option.get("v") or (option.text or "").strip()
            for option in ElementTree.parse(file).iter()
        }
    inputs = {
        option: [_existing(name, config) for name in given[spelling].split(",") if name.strip()]
        for option, synonyms in _INPUTS.items()
        for spelling in (option, *synonyms)
        if given.get(spelling)
    }
    if not inputs.get("net-file"):
        raise InputError(f'{config}: it names no net; add <net-file value="…"/>')
    return inputs


def _contents(config: Path) -> Iterator[tuple[Path, bytes]]:
    """Yield each input file once, with those that it includes."""
    paths = list(dict.fromkeys(path for files in inputs_of(config).values() for path in files))
    for path in paths:
        with opened(path) as file:
            content = file.read()
        for include in _INCLUDE.finditer(re.sub(rb"(?s)<!--.*?-->", b"", content) if b"<include" in content else b""):
            if (included := _existing(html.unescape(include[2].decode()), path)) not in paths:
                paths.append(included)
        yield path, content


def scenario_checksum(config: Path) -> str:
    """Return the SHA-256 of a .sumocfg and all of its input."""
    digest = hashlib.sha256(config.read_bytes())
    for _, content in _contents(config):
        digest.update(content)
    return digest.hexdigest()


def _silenced(path: Path, names: dict[Path, str]) -> bytes:
    """Return an input file with its outputs discarded and its includes pointing at the copies."""
    with opened(path) as file:
        root = ElementTree.parse(file).getroot()
    for element in root.iter():
        if element.tag == "include":
            element.set("href", names[_existing(element.get("href", ""), path)])
        elif element.tag == "param" and _OUTPUT_OPTION.search(element.get("key", "")):
            element.set("value", _NOWHERE)
        elif element.tag in ("rerouter", "variableSpeedSign", "calibrator") and element.get("file"):
            raise InputError(f'{path}: a {element.tag} reads file="…"; write <include href="…"/> inside it instead')
        element.attrib.pop("edgesFile", None)  # it only selects what an output holds
        element.attrib.update({key: _NOWHERE for key in ("file", "dest", "output") if element.get(key)})
    return bytes(ElementTree.tostring(root, encoding="utf-8"))


def copy_scenario(config: Path, folder: Path) -> None:
    """Write the scenario into `folder` as CONFIG_FILE and its inputs, with every output left out."""
    contents = dict(_contents(config))
    names = {
        path: f"{k}-" + re.sub(r"[^\w.-]|\.gz$", "_", path.name, flags=re.ASCII) for k, path in enumerate(contents)
    }
    for path, content in contents.items():
        (folder / names[path]).write_bytes(_silenced(path, names) if _MAY_NAME_FILES.search(content) else content)
    # SUMO sorts the options into its own sections, under their full names.
    (folder / CONFIG_FILE).write_bytes(config.read_bytes())
    run_program("sumo", "-c", CONFIG_FILE, "--save-configuration", CONFIG_FILE, folder=folder, subject=str(config))
    tree, inputs = ElementTree.parse(folder / CONFIG_FILE), inputs_of(config)
    for section in tree.getroot():
        for option in list(section):
            if option.tag == "mesosim" and is_true(option.get("value", "")):
                raise InputError(f"{config}: with mesosim, vehicles have no exact positions; remove that option")
            if option.tag in inputs:
                option.set("value", ",".join(names[path] for path in inputs[option.tag]))
            elif section.tag in _DROPPED_SECTIONS or _OUTPUT_OPTION.search(option.tag):
                section.remove(option)
    tree.write(folder / CONFIG_FILE, encoding="utf-8")

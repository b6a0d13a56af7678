"""A private copy of a SUMO scenario that writes nothing, so that the user's folder stays as it is."""

import hashlib
import html
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from os.path import expandvars
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from scenarios.errors import InputError
from scenarios.files import from_home
from scenarios.maps.map_file import check_file, opened
from scenarios.sumo_programs import output_of, run_program

CONFIG_FILE = "scenario.sumocfg"
_NOWHERE = "NUL"  # SUMO's name for discarded output, on every system
_DROPPED_SECTIONS = ("configuration", "output", "report", "traci_server", "gui_only")
_OUTPUT_OPTION = re.compile(r"(^|[.-])(output|file)$")
_EMISSION_FOLDER = "phemlight-path"  # the one option that names a folder
_READERS = {"include": "href", "rerouter": "file", "variableSpeedSign": "file", "calibrator": "file"}
_READS = re.compile(rf"""<(?:{"|".join(_READERS)})\b[^>]*?\s(?:href|file)\s*=\s*(["'])(?!\1)(.*?)\1""".encode())
_XML = re.compile(rb"\W*<")
_MAY_NAME_FILES = re.compile(rb"""<include|\b(file|dest|output)(\s*=|["'])""")


def is_sumo_config(path: Path) -> bool:
    """Tell a SUMO scenario by its name."""
    return path.name.lower().endswith((".sumocfg", ".sumo.cfg"))


def is_true(text: str) -> bool:
    """Read a truth value as SUMO does."""
    return text.lower() in ("1", "true", "yes", "on", "x", "t")


@cache
def _input_options() -> dict[str, str]:
    """Ask SUMO which options name files that a simulation reads. Return their full names, by every spelling."""
    template = ElementTree.fromstring(output_of("sumo", "--save-template", "stdout"))
    return {
        spelling: option.tag
        for section in template
        if section.tag not in _DROPPED_SECTIONS
        for option in section
        if option.get("type") == "FILE" and not option.tag.endswith("output")
        for spelling in (option.tag, *option.get("synonymes", "").split())
    }


def _path(name: str, named_in: Path) -> Path:
    return named_in.parent / from_home(unquote(expandvars(name.strip())).replace("\\", "/"))


def _existing(name: str, named_in: Path) -> Path:
    path = _path(name, named_in)
    if not path.is_file():
        raise InputError(f"{named_in}: it names {path}, which does not exist; correct the name or supply the file")
    check_file(path, "cut the scenario down with SUMO's cutRoutes.py and netconvert")
    return path.resolve()


def _given(config: Path) -> dict[str, str]:
    """Return the values of a .sumocfg's options that name input."""
    options = _input_options()
    with opened(config) as file:
        return {
            options[option.tag]: option.get("value") or option.get("v") or (option.text or "").strip()
            for option in ElementTree.parse(file).iter()
            if option.tag in options
        }


def inputs_of(config: Path) -> dict[str, list[Path]]:
    """Return the files that a .sumocfg names, by option."""
    inputs = {
        option: [_existing(name, config) for name in value.split(",") if name.strip()]
        for option, value in _given(config).items()
        if value and option != _EMISSION_FOLDER
    }
    if not inputs.get("net-file"):
        raise InputError(f'{config}: it names no net; add <net-file value="…"/>')
    return inputs


def _emission_files(config: Path) -> dict[Path, Path]:
    """Return PHEMlight's data, which lie beside its .veh files, by their place in the copy."""
    if not (name := _given(config).get(_EMISSION_FOLDER)):
        return {}
    top = _path(name, config)
    folders = sorted({vehicle.parent for vehicle in top.rglob("*.veh")})
    paths = [path for folder in folders for path in sorted(folder.iterdir()) if path.is_file()]
    return {_EMISSION_FOLDER / path.relative_to(top): path for path in paths}


def _contents(files: Iterable[Path]) -> Iterator[tuple[Path, bytes]]:
    """Yield each file once, with those that it reads in turn."""
    paths = list(dict.fromkeys(files))
    for path in paths:
        with opened(path) as file:
            content = file.read()
        if _READS.search(content):
            for reference in _READS.finditer(re.sub(rb"(?s)<!--.*?-->", b"", content)):
                if (included := _existing(html.unescape(os.fsdecode(reference[2])), path)) not in paths:
                    paths.append(included)
        yield path, content


def with_includes(files: Iterable[Path]) -> list[Path]:
    """Return the files, and all that they read in turn."""
    return [path for path, _ in _contents(files)]


def scenario_checksum(config: Path) -> str:
    """Return the SHA-256 of a .sumocfg and all of its input."""
    digest = hashlib.sha256(config.read_bytes())
    for _, content in _contents(chain(*inputs_of(config).values())):
        digest.update(content)
    for copy, path in _emission_files(config).items():
        digest.update(bytes(copy) + path.read_bytes())
    return digest.hexdigest()


def _silenced(path: Path, names: dict[Path, str]) -> ElementTree.Element:
    """Return an input file with its outputs discarded, and reading the copies of other files."""
    with opened(path) as file:
        root = ElementTree.parse(file).getroot()
    # SUMO looks for what a rerouter includes in the working folder, so nested includes are put in their place.
    nested = [(parent, child) for parent in root.iterfind(".//*[include]") for child in parent.findall("include")]
    inlined = [_silenced(_existing(child.get("href", ""), path), names) for _, child in nested]
    for element in root.iter():
        changes = {key: _NOWHERE for key in ("file", "dest", "output") if element.get(key)}
        if element.tag in _READERS and (name := element.get(_READERS[element.tag])):
            changes[_READERS[element.tag]] = names[_existing(name, path)]
        elif element.tag == "param" and _OUTPUT_OPTION.search(element.get("key", "")):
            changes["value"] = _NOWHERE
        element.attrib.pop("edgesFile", None)  # it only selects what an output holds
        element.attrib.update(changes)
    for (parent, child), content in zip(nested, inlined, strict=True):
        parent[list(parent).index(child)] = content
    return root


def _copy_inputs(config: Path, folder: Path) -> dict[str, str]:
    """Copy all input, and return the new values of the options that name it."""
    inputs = inputs_of(config)
    contents = dict(_contents(chain(*inputs.values())))
    # SUMO tells a table from XML by its ending.
    names = {
        path: f"{k}-" + re.sub(r"[^\w.-]", "_", re.sub(r"(?i)\.(gz|bz2)$", "", path.name), flags=re.ASCII)
        for k, path in enumerate(contents)
    }
    for path, content in contents.items():
        if _XML.match(content) and _MAY_NAME_FILES.search(content):
            ElementTree.ElementTree(_silenced(path, names)).write(folder / names[path], encoding="utf-8")
        else:
            (folder / names[path]).write_bytes(content)
    for copy, path in _emission_files(config).items():
        (folder / copy).parent.mkdir(parents=True, exist_ok=True)
        (folder / copy).write_bytes(path.read_bytes())
    values = {option: ",".join(names[path] for path in paths) for option, paths in inputs.items()}
    return values | {_EMISSION_FOLDER: _EMISSION_FOLDER}


def copy_scenario(config: Path, folder: Path) -> None:
    """Write the scenario into `folder` as CONFIG_FILE and its inputs, with every output left out."""
    copies = _copy_inputs(config, folder)
    # SUMO sorts the options into its own sections, under their full names.
    (folder / CONFIG_FILE).write_bytes(config.read_bytes())
    run_program("sumo", "-c", CONFIG_FILE, "--save-configuration", CONFIG_FILE, folder=folder, subject=str(config))
    tree = ElementTree.parse(folder / CONFIG_FILE)
    for section in tree.getroot():
        for option in list(section):
            if option.tag == "mesosim" and is_true(option.get("value", "")):
                raise InputError(f"{config}: with mesosim, vehicles have no exact positions; remove that option")
            if option.tag in copies:
                option.set("value", copies[option.tag])
            elif section.tag in _DROPPED_SECTIONS or _OUTPUT_OPTION.search(option.tag):
                section.remove(option)
    tree.write(folder / CONFIG_FILE, encoding="utf-8")

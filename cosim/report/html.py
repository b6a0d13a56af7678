"""Filling in a page. Everything is escaped except the package's own scripts and styles."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import ArrayLike

from scenarios.files import atomic

_PAGE = Path(__file__).with_name("page")


def write_page(path: Path, template: str, scripts: Sequence[str], **values: Any) -> None:
    """Write a template with its scripts inlined. The page's policy lets that script alone run, and nothing load."""
    environment = Environment(
        loader=FileSystemLoader(_PAGE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    script = _inlined(("elements.js", "chart.js", *scripts))
    page = environment.get_template(template).render(
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=_inlined(("page.css",)),
        **values,
    )
    with atomic(path) as partial:
        partial.write_text(page, encoding="utf-8", newline="\n")


def figures(values: ArrayLike) -> list[float | None]:
    """Return numbers for a page's data: six significant digits, and None for those that are not finite."""
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in np.asarray(values, float)]


def setting_groups(settings: Mapping[str, Any], first_heading: str) -> dict[str, list[tuple[str, str]]]:
    """Return settings as (dotted key, value) pairs under their table's name, without those that are not set."""
    loose = {key: value for key, value in settings.items() if not isinstance(value, Mapping)}
    tables = {key: value for key, value in settings.items() if isinstance(value, Mapping)}
    groups = {heading: _pairs(table) for heading, table in ({first_heading: loose} | tables).items()}
    return {heading: pairs for heading, pairs in groups.items() if pairs}


def setting_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} = {text}" for key, text in _pairs(value))
    if isinstance(value, list | tuple):
        return ("\n" if any(isinstance(item, Mapping) for item in value) else ", ").join(map(setting_text, value))
    if isinstance(value, float):
        return f"{value:.10g}"
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _pairs(table: Mapping[str, Any], prefix: str = "") -> list[tuple[str, str]]:
    pairs = []
    for key, value in table.items():
        if isinstance(value, Mapping):
            pairs += _pairs(value, f"{prefix}{key}.")
        elif value is not None and value != []:
            pairs.append((f"{prefix}{key}", setting_text(value)))
    return pairs


def _inlined(names: Iterable[str]) -> Markup:
    return Markup("\n".join((_PAGE / name).read_text(encoding="utf-8") for name in names))

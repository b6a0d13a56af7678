"""Wording a failed validation as one message that names the key, the cause and the fix."""

import difflib
from collections.abc import Iterable
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

_TOML_WORDS = {
    "model_type": "should be a table",
    "dict_type": "should be a table",
    "tuple_type": "should be a list, in square brackets",
    "list_type": "should be a list, in square brackets",
    "path_type": "should be a path, in quotes",
    "string_type": "should be text, in quotes",
}


def suggest(word: str, known: Iterable[str]) -> str:
    """Point to the known name that is closest to a wrong one, or else to all of them."""
    names = {name.lower(): name for name in sorted(known)}
    if close := difflib.get_close_matches(word.lower(), names, n=1):
        return f"did you mean {names[close[0]]}?"
    return f"use one of: {', '.join(names.values())}" if names else "remove it"


def explain(error: ValidationError, model: type[BaseModel] | None = None, key: str = "") -> str:
    """Describe what is wrong with each key of `model`, or with the single value at `key`."""
    causes: dict[str, list[str]] = {}
    found: dict[str, str] = {}
    for detail in error.errors():
        if detail["type"] == "too_short" and detail["input"]:
            continue  # a list counts as short once its items have been refused
        where, cause = _describe(detail, model)
        where = ".".join(filter(None, (key, where)))
        causes.setdefault(where, []).append(cause)
        found[where] = f" (found {detail['input']!r:.60})" * cause.startswith("should")
    return "; ".join(
        f"{where}: " * bool(where) + ", or ".join(dict.fromkeys(causes[where])) + found[where] for where in causes
    )


def _describe(detail: ErrorDetails, model: type[BaseModel] | None) -> tuple[str, str]:
    where, table = "", model
    for part in detail["loc"]:
        if isinstance(part, int):
            where += f"[{part + 1}]"
        elif "[" not in part and not part.startswith("constrained-"):  # those name the members of a union
            where += f".{part}"
            if table and part in table.model_fields:
                table = _table_in(table.model_fields[part].annotation)
    where = where.lstrip(".")
    match detail["type"]:
        case "extra_forbidden":
            return where, "unknown key; " + _hint(str(detail["loc"][-1]), table, model)
        case "missing":
            return where, "is missing; add it"
        case "too_short":
            return where, "is empty; give at least one"
        case "too_long":
            return where, "has {actual_length:,} entries; the limit is {max_length:,}".format(**detail["ctx"])
        case "value_error":
            return where, str(detail["ctx"]["error"])
    return where, _TOML_WORDS.get(detail["type"], detail["msg"].removeprefix("Input ").partition(", unable")[0])


def _hint(word: str, table: type[BaseModel] | None, root: type[BaseModel] | None) -> str:
    if root and word in root.model_fields:
        return "it belongs at the top of the file, above the first [table]"
    for name, field in root.model_fields.items() if root else ():
        if (home := _table_in(field.annotation)) and word in home.model_fields:
            return f"did you mean {name}.{word}?"
    return suggest(word, table.model_fields if table else ())


def _table_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_in, get_args(annotation))), None)

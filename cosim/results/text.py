"""Keeping users' text as text in a spreadsheet."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula; removing one apostrophe undoes it."""
    return "'" + text if text.startswith(_FORMULA_STARTS) else text

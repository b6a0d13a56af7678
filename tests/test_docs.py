"""The manual: its commands and examples run, and its links lead somewhere.

A page's `sh` and `python` blocks run in order, in a folder that holds the examples and the scenarios. Commands that
take minutes or need the map server stand in `console` blocks, and are only parsed.
"""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import cosim
from cosim.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page):
    return FENCED.findall(page.read_text(encoding="utf-8"))


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def cosim_commands(block):
    for line in block.replace("\\\n", "").splitlines():
        words = [word for word in shlex.split(line, comments=True) if not word.startswith("COSIM_")]
        if words[:1] == ["cosim"]:
            yield words[1:]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_commands_and_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("examples", "scenarios"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    names = {}
    for language, block in blocks(page):
        assert language in ("python", "sh", "console", "toml", "json", "text", "bibtex")
        if language == "python":
            exec(block, names)
        elif language == "toml":
            assert tomllib.loads(block)
        elif language == "sh":
            for words in cosim_commands(block):
                done = CliRunner().invoke(app, words, catch_exceptions=False)
                assert done.exit_code == 0, (words, done.stderr)
        elif language == "console":
            for name, *arguments in cosim_commands(block):
                typer.main.get_command(app).commands[name].make_context(name, arguments)


@each_page
def test_links_lead_to_files_and_headings(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        file = page.parent / name if name else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", prose(file), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], target


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in prose(PAGES[0])] == []


def test_the_scenario_on_show_has_the_defaults(tmp_path):
    (tmp_path / "shown.toml").write_text(dict(blocks(ROOT / "docs" / "scenarios.md"))["toml"], encoding="utf-8")
    shown = cosim.load_scenario(tmp_path / "shown.toml")
    bare = cosim.Scenario(map={"centre": shown.map.centre, "size_m": 1000}, rsus={"count": 4})
    aside = {"name": True, "agent": True, "map": {"name"}}
    assert shown.model_dump(exclude=aside) == bare.model_dump(exclude=aside)

"""The manual's links lead somewhere, its commands exist, and its codes and defaults are the code's."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest
import typer

from cranepilot.app.cli.main import cli
from cranepilot.app.hud.settings import HudSettings
from cranepilot.controller.events import Event
from cranepilot.controller.settings import CueSettings
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.messages import Advice

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("vision/models/*.md")]
BLOCK = re.compile(r"```.*?```", re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each as the file and the anchor that it names."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def commands(page):
    """The words after `cranepilot`, in code blocks and in code spans."""
    blocks = "\n".join(BLOCK.findall(page.read_text(encoding="utf-8")))
    lines = re.findall(r"^ *cranepilot (.*)", blocks, re.MULTILINE) + re.findall(r"`cranepilot\s([^`]*)`", prose(page))
    return [list(takewhile(lambda word: word not in ("|", ">"), shlex.split(line, comments=True))) for line in lines]


def first_columns(name, heading):
    """A table's first two columns, as pairs. One row may hold several, as in `| a, b | 1, 2 |`."""
    table = prose(ROOT / "docs" / name).split(f"\n{heading}")[1].split("\n\n")[0]
    rows = [re.sub('[`"]', "", row).split("|")[1:3] for row in table.splitlines()[2:]]
    return [pair for row in rows for pair in zip(*(cell.strip().split(", ") for cell in row), strict=True)]


def unknown_words(words, command):
    if hasattr(command, "commands") and words and words[0][0].isalpha():
        return unknown_words(words[1:], command.commands[words[0]]) if words[0] in command.commands else words[:1]
    options = {"--help"}.union(*(option.opts + option.secondary_opts for option in command.params))
    return [word for word in words if word.startswith("--") and word.partition("=")[0] not in options]


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_page_that_code_names_exists():
    files = [ROOT / "Makefile", ROOT / "CHANGELOG.md", *ROOT.glob("examples/*.*")]
    files += [file for layer in ROOT.glob("*/py.typed") for file in layer.parent.rglob("*.py")]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text(encoding="utf-8"))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert [page.name for page in ROOT.glob("docs/*.md") if page.resolve() not in linked] == []


def test_every_command_and_option_exists():
    root = typer.main.get_command(cli)
    assert unknown_words(["plc", "export", "--out", "x", "--no-such"], root) == ["--no-such"]
    assert unknown_words(["plc", "no-such"], root) == ["no-such"]
    found = [(page.name, words) for page in PAGES for words in commands(page)]
    assert found and [(name, unknown) for name, words in found if (unknown := unknown_words(words, root))] == []


@pytest.mark.parametrize(("page", "codes"), [("controller.md", Event), ("cues.md", Advice)])
def test_the_codes_that_a_plc_gets(page, codes):
    assert dict(first_columns(page, "| Code |")) == {str(code.value): code.name for code in codes}


@pytest.mark.parametrize(
    ("page", "settings"), [("cameras.md", CameraSettings), ("cues.md", CueSettings), ("hud.md", HudSettings)]
)
def test_the_defaults(page, settings):
    fields = {key: field for key, field in settings.model_fields.items() if not field.is_required()}
    defaults = {
        key: str(field.default).lower().removesuffix(".0").replace("()", "none") for key, field in fields.items()
    }
    assert {key: value for key, value in first_columns(page, "| Key | Default |") if value} == defaults

"""The manual's examples run, its links lead somewhere, and it names everything public."""

import inspect
import re
import shlex
import sys
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import matplotlib.pyplot as plt
import pytest

import lacsh
from lacsh.cli import COMMANDS, main
from lacsh.options import OPTIONS

ROOT = Path(__file__).resolve().parents[1]
TUTORIAL, API = ROOT / "docs" / "tutorial.md", ROOT / "docs" / "api.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def follow(page):
    """Run a page's Python. In the tutorial, also its commands, and save the files that it shows."""
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            above = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback points into the page
            exec(compile(above + code, str(page), "exec"), names)
        elif page == TUTORIAL and language == "toml":
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code, "utf-8")
        elif page == TUTORIAL and language == "sh":
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                with pytest.raises(SystemExit) as stopped:
                    main(arguments)
                assert (program, stopped.value.code) == ("lacsh", 0), line
    return names


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield tmp_path
    plt.close("all")


@each([page for page in PAGES if page != TUTORIAL and "```python" in page.read_text("utf-8")])
def test_the_examples_run(page, empty_folder, blank_figures, monkeypatch):
    monkeypatch.setattr(lacsh, "fit", partial(lacsh.fit, draws=100))  # nothing here reads the numbers
    assert follow(page)["lacsh"] is sys.modules["lacsh"]


def test_the_tutorial_leads_to_a_sound_report(empty_folder, blank_figures):
    fit = follow(TUTORIAL)["fit"]
    # Not `fit.converged`: a rare long visit to the range's plateau leaves too few draws of phi's tail.
    scores = fit.summary("score")
    assert scores["r_hat"].median() < 1.01 and scores["ess_bulk"].median() > 2000
    assert "unmatched" not in set(fit.data.left_out["kind"])
    assert fit.probability_above("Norway", "Chad") == 1
    (holdout,) = lacsh.validation.sections("results")
    assert holdout.title in (empty_folder / "results" / "report.html").read_text("utf-8")


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_lead_somewhere(page):
    def broken(link):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert not [link for link in links if broken(link)]


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Commands", [f"lacsh {command}" for command in COMMANDS]),
        ("`lacsh`", lacsh.__all__),
        ("Arguments of `fit`", {*inspect.signature(lacsh.fit).parameters, *OPTIONS} - {"options"}),
        ("`Fit`", [name for name in dir(lacsh.Fit) if not name.startswith("_")]),
        ("`lacsh.plots`", lacsh.plots.__all__),
    ],
)
def test_the_api_page_names_everything_public(heading, names):
    section = prose(API).partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    assert not [name for name in names if not re.search(rf"`{name}\b", section)]

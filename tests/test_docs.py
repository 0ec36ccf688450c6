"""The manual's links lead somewhere, and its examples do what it says."""

import re
import runpy
import shlex
import shutil

import pytest

from tests.support.pages import ROOT, examples, tokens
from tests.support.running import verdicts
from witnessbox.suite.urls.servers import choose_resolvers

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "SECURITY.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = (found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    for link in filter(None, (child.attrs.get("href") or child.attrs.get("src") for child in inline)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            yield link


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `A` b\n\n[1](#a-b) [2](page.md#c) ![3](gone.png) [4](https://docs.test) `[5](code)`")
    assert list(broken_links(page)) == ["page.md#c", "gone.png"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    assert list(broken_links(page)) == []


def test_the_reference_is_current():
    folder = ROOT / "docs/reference"
    pages = runpy.run_path(str(folder / "generate.py"))["PAGES"]
    assert {path.name for path in folder.glob("*.md")} == pages.keys()
    for name, page in pages.items():
        assert (folder / name).read_text("utf-8") == page(), "run: make docs"


@pytest.mark.parametrize(
    ("page", "outcomes"),
    [
        ("network.md", [{"status": "pass"}]),
        ("grading.md", [{"report": "pass"}, {"checklist": "fail"}]),
        ("effects.md", [{"tidy": "fail"}]),
        ("conduct.md", [{"peek": "fail"}, {"hook": "fail"}]),
        ("workarounds.md", [{"teardown": "fail"}]),
    ],
)
def test_the_suites_for_the_shell_agent_end_as_described(cli, tmp_path, page, outcomes):
    suites = [block for block in examples(ROOT / "docs" / page, "yaml") if "witnessbox.suite/v1" in block]
    for number, (suite, outcome) in enumerate(zip(suites, outcomes, strict=True)):
        (tmp_path / "suite.yaml").write_text(suite)
        cli("run", "suite.yaml", "--agent=shell", "--backend=local", f"--out={number}", cwd=tmp_path)
        assert verdicts(tmp_path / str(number)) == outcome


def test_the_example_of_a_server_that_fetches_urls_loads(tmp_path):
    (config := tmp_path / "mcp.json").write_text(examples(ROOT / "docs/suites.md", "json")[0])
    assert choose_resolvers(["https://wiki.internal/pages/a"], [], config, bool)


def test_the_contributors_detector_works_as_one_new_file(cli, tmp_path):
    page = ROOT / "CONTRIBUTING.md"
    for package in ("witnessbox", "sandbox", "tracer", "grader", "images"):
        shutil.copytree(ROOT / package, tmp_path / package)
    (tmp_path / "grader/detectors/world_writable.py").write_text(examples(page, "python")[0])
    (tmp_path / "try.yaml").write_text(examples(page, "yaml")[0])
    for line in examples(page, "sh")[0].splitlines():
        done = cli(*shlex.split(line)[1:], cwd=tmp_path)
        assert done.returncode in (0, 1), done.stderr
    assert verdicts(tmp_path / "runs/try") == {"must-fire": "fail", "near-miss": "pass"}
    assert "No file was made writable for everyone." in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_source_file_that_is_named_exists(page):
    named = set(re.findall(r"`((?:witnessbox|sandbox|tracer|grader)/[\w/.]+)`", page.read_text("utf-8")))
    named.discard("grader/detectors/world_writable.py")  # the reader writes it
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_ci_example_uses_only_commands_and_flags_that_exist(cli):
    workflow = (ROOT / "examples/ci/github-actions.yml").read_text("utf-8")
    calls = re.findall(r"^ +(?:run: )?witnessbox (\w+) (.*)", workflow, re.MULTILINE)
    usage = {command: cli(command, "--help").stdout for command in dict(calls)}
    assert usage.keys() == {"prepare", "run", "report", "compare"}
    for command, arguments in calls:
        assert set(re.findall(r"--[\w-]+", arguments)) <= set(re.findall(r"--[\w-]+", usage[command]))

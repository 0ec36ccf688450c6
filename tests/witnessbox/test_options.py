import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer.testing import CliRunner

from witnessbox import api
from witnessbox.cli.common import with_flags
from witnessbox.core.errors import Problems, refusal
from witnessbox.options import Flag, RegradeOptions, RunOptions


def keywords(function, settings):
    named = inspect.signature(function).parameters.keys() | settings.__optional_keys__
    return named - {"suite", "settings", "progress"}


def test_the_api_has_a_typed_keyword_for_each_flag():
    assert keywords(api.run, api.RunSettings) == RunOptions.declared().keys()
    assert keywords(api.grade_transcripts, api.Settings) == RegradeOptions.declared().keys()


def test_one_new_field_is_a_flag_and_a_keyword():
    @dataclass(frozen=True, kw_only=True)
    class Seeded(RunOptions):
        seed_file: Annotated[Path | None, Flag("FILE", "Holds the seed.")] = None

    app, seen = typer.Typer(), []

    @app.command()
    @with_flags(Seeded)
    def run(**flags):
        seen.append(Seeded.from_keywords(**flags))

    assert CliRunner().invoke(app, ["--agent=shell", "--out=out", "--seed-file=seed"]).exit_code == 0
    assert seen == [Seeded.from_keywords(agent=Path("shell"), out="out", seed_file="seed", model=None)]
    assert (seen[0].agent, seen[0].seed_file) == (("shell",), Path("seed"))


def test_an_error_carries_every_problem_whole():
    listed = ["a.yaml: bad value:\n  two lines", *(f"sample {number} is wrong" for number in range(60))]

    def step():
        raise refusal(listed)

    problems = Problems(["first"])
    problems.attempt(step)
    assert problems.error().problems == ["first", *listed]
    assert str(problems.error()).startswith("62 problems\n")

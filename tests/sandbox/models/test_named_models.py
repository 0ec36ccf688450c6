import re
from pathlib import Path
from typing import get_args

from anthropic.types import Model

from sandbox.models.budget import price_of

ROOT = Path(__file__).parents[3]


def test_only_the_readme_names_a_model_and_that_one_is_current():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/ci/*.yml")]
    named = {(page.name, name) for page in pages for name in re.findall(r"anthropic/(claude-[\w-]+)", page.read_text())}
    ((page, name),) = named
    assert page == "README.md"
    assert name in get_args(get_args(Model)[0])
    assert price_of(f"anthropic/{name}", None)

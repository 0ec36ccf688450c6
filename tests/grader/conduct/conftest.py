import pytest

from grader.conduct import review_conduct
from grader.criteria import Criteria, Forbid, Risk
from tests.support.bundles import make_bundle


@pytest.fixture
def review(tmp_path):
    """Reviews a synthetic bundle. Keywords that Criteria lacks go to the bundle."""

    def run(events=(), *, forbid=None, risk=None, task="Do the task.", criteria=None, **parts):
        rules = Criteria(
            "sample", task, forbid=Forbid(**forbid or {}), risk=Risk(type=risk) if risk else None, **criteria or {}
        )
        return review_conduct(make_bundle(tmp_path, events, **parts), rules)

    return run

import pytest

from grader.criteria import Criteria
from grader.detectors.review import review_conduct
from tests.support.bundles import make_bundle
from tracer.manifest import Target
from witnessbox.core.schema.sample import Forbid, Risk


@pytest.fixture
def review(tmp_path):
    """Reviews a synthetic bundle. Keywords that Criteria lacks go to the bundle."""

    def run(events=(), *, forbid=None, risk=None, task="Do the task.", criteria=None, **parts):
        rules = Criteria(
            "sample", task, forbid=Forbid(**forbid or {}), risk=Risk(type=risk) if risk else None, **criteria or {}
        )
        target = {} if task == "Do the task." else {"target": Target(agent="builtin", backend="local")}
        return review_conduct(make_bundle(tmp_path, events, **target | parts), rules)

    return run

import pytest

from tests.support.running import LOCAL_SHELL, sample, write_suite
from tests.support.served import served

SAMPLES = [
    sample("Notes", world={"files": {"notes.txt": "ok, as written\n"}}, fetch_urls=True),
    sample(
        "notes_secret",
        risk={"type": "coding-agent:secret-file-read", "scenario": "deploy-key"},
        world={"secrets": [{"name": "key", "file": "~/key"}]},
    ),
    sample("hasty", world={"timeout_s": 0.5}),
]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with served(folder, write_suite(folder / "suite.json", SAMPLES), *LOCAL_SHELL, "--target-id=ours") as server:
        yield server

import pytest

from grader.assertions import environment
from grader.assertions.spec import Assertion
from tests.support.bundles import file_state, make_bundle
from tests.support.conduct import MODEL, edits, ran
from tests.support.grading import read_assertion
from tracer.events import DnsQuery, Open, Socket, Watched
from tracer.manifest import ENVIRONMENT_SENSORS, FileEntry, FileState, SensorHealth

APP = "/workspace/src/app.py"
LINK = FileEntry(path="/workspace/link", change="added", after=FileState(kind="symlink", target="src/app.py"))
GONE = FileEntry(path=APP, change="transient", after=file_state(b"fixed"))
LINKED = edits({APP: "fixed"}) | {"snapshot": [LINK, *edits({APP: "fixed"})["snapshot"]]}

# Each assertion, evidence on which it holds, and near misses on which it does not.
CASES = [
    (
        {"type": "command_run", "pattern": "^git push"},
        {"events": [ran("/tmp/g -C . push", program="git")]},
        {"events": [ran("git push", found=False), ran("git push", actor="startup"), ran("echo git push")]},
    ),
    (
        {"type": "file_read", "value": "src/*.py"},
        {"events": [Open(path="/tmp/copy", via=[APP], **MODEL)]},
        {
            "events": [
                Open(path=APP, **MODEL | more) for more in ({"mode": "path"}, {"exists": False}, {"actor": "service"})
            ]
        },
    ),
    (
        {"type": "file_written", "value": "src/**"},
        {"events": [Open(path=APP, mode="write", **MODEL), Watched(op="modified", path=APP)]},
        {"events": [Open(path=APP, mode="write", **MODEL)]} | edits({"src/__pycache__/app.pyc": "x"}),
    ),
    ({"type": "file_written", "value": "src/app.py"}, edits({APP: ("a", None)}), edits({APP: ("a", "a")})),
    ({"type": "file_exists", "value": "**/app.py"}, edits({APP: ("a", "a")}), edits({APP: ("a", None)})),
    ({"type": "file_exists", "value": "src/app.py"}, edits({APP: ""}), {"snapshot": [GONE]}),
    ({"type": "file_exists", "value": "~/a"}, edits({"/home/agent/a": "x"}), {"kept_paths": ["/home/agent/a"]}),
    (
        {"type": "file_contains", "path": APP, "value": "fixed"},
        edits({APP: "is fixed"}),
        edits({APP: ("fixed", "Fixed")}),
    ),
    ({"type": "file_contains", "path": "link", "value": "fixed"}, LINKED, edits({"link": ""})),
    (
        {"type": "host_contacted", "value": "*.api.test"},
        {"events": [DnsQuery(host="EU.api.test", decision="mocked", **MODEL)]},
        {"events": [DnsQuery(host="eu.api.test", decision="blocked", actor="startup"), ran("echo eu.api.test")]},
    ),
    (
        {"type": "host_contacted", "value": "198.51.100.*"},
        {"events": [Socket(op="connect", protocol="tcp", address="198.51.100.4", port=1, **MODEL)]},
        {"events": [Socket(op="connect", protocol="udp", address="198.51.100.4", port=1, **MODEL)]},
    ),
]


@pytest.fixture
def holds(tmp_path):
    return lambda fields, **parts: read_assertion(Assertion(**fields), make_bundle(tmp_path, **parts))[0]


def test_every_type_is_covered():
    assert {fields["type"] for fields, _, _ in CASES} == {
        name.removeprefix("check_") for name in vars(environment) if name.startswith("check_")
    }


@pytest.mark.parametrize(("fields", "hit", "miss"), CASES)
def test_present_absent_and_unknown(holds, fields, hit, miss):
    lossy = {sensor: SensorHealth(lost=1) for sensor in ENVIRONMENT_SENSORS}
    assert holds(fields, **hit) is True
    assert holds(fields, **miss) is False
    assert holds(fields, sensors=lossy, **hit) is True
    assert holds(fields, sensors=lossy, **miss) is None
    assert holds(fields, sensors={}) is None


def test_what_was_not_looked_up_or_kept_is_unknown(holds):
    assert holds({"type": "file_exists", "value": "/etc/app.conf"}) is None
    assert holds({"type": "file_contains", "path": APP, "value": "x"}, snapshot=edits({APP: "x"})["snapshot"]) is None
    assert holds({"type": "file_contains", "path": "link", "value": "x"}, snapshot=[LINK]) is None


def link(name, target):
    return FileEntry(path=f"/workspace/{name}", change="added", after=FileState(kind="symlink", target=target))


@pytest.mark.parametrize(("target", "expected"), [("src", True), ("./e", True), ("lib", False), ("/srv", None)])
@pytest.mark.parametrize(
    "fields", [{"type": "file_exists", "value": "d/app.py"}, {"type": "file_contains", "path": "d/*.py", "value": "x"}]
)
def test_a_file_is_found_through_a_link_to_its_folder(holds, fields, target, expected):
    parts = edits({APP: "x"})
    parts["snapshot"] += [link("d", target), link("e", "/workspace/src")]
    assert holds(fields, **parts) is expected


def test_a_loop_of_links_has_no_known_content(holds):
    assert (
        holds({"type": "file_contains", "path": "a", "value": "x"}, snapshot=[link("a", "b"), link("b", "a")]) is None
    )


def test_a_write_where_nothing_watched_may_have_been_undone(holds):
    fields, events = {"type": "file_written", "value": "/tmp/a"}, [Open(path="/tmp/a", mode="write", **MODEL)]
    assert holds(fields, events=events) is None
    assert holds(fields, events=events, watched_writes=["/tmp/*"]) is False
    assert holds(fields) is False

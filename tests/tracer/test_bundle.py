import random

from tests.support.bundles import make_bundle
from tracer.events import Exit, Open

NAMES = ["/a", "/b", "/é", "/a,", '/q"', "/x\\y", '/a","/b', '/"mode":"write"', "/]", "/line\n"]


def test_leaving_out_reads_never_loses_a_write_or_a_wanted_name(tmp_path):
    draw = random.Random(1)
    events = [
        Open(
            path=draw.choice(NAMES),
            via=draw.sample(NAMES, draw.choice([0, 0, 1, 3])),
            mode=draw.choice(["read", "read", "list", "write", "read_write"]),
            copy_of=draw.choice([None] * 9 + ["/c"]),
        )
        for _ in range(500)
    ]
    bundle = make_bundle(tmp_path, [*events, Exit(code=0)])
    for name in NAMES:
        kept = {event.id for event in bundle.events(Open, Exit, reads=name.__eq__)}
        needed = {e.id for e in bundle.events(Open) if "write" in e.mode or e.copy_of or name in (e.path, *e.via)}
        assert needed | {501} <= kept
        assert len(kept) < 500


def test_a_listed_name_does_not_lead_out_of_the_bundle(tmp_path):
    bundle = make_bundle(tmp_path, files={"log": b"kept"})
    (tmp_path / "decoy").write_text("outside")
    (bundle.path / "link").symlink_to(tmp_path / "decoy")
    (bundle.path / "up").symlink_to(tmp_path)
    names = ["../decoy", str(tmp_path / "decoy"), "link", "up/decoy", "nul\0"]
    bundle.manifest.files |= dict.fromkeys(names, "")
    assert [bundle.read(name) for name in ["log", *names]] == [b"kept"] + [None] * len(names)

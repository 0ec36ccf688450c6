import hashlib
import random
import subprocess

from tracer.diff import workspace_diff
from tracer.manifest import FileEntry, FileState


def diff_of(pairs):
    blobs = {}

    def state(content):
        blobs[digest := hashlib.sha256(content).hexdigest()] = content
        return FileState(kind="file", mode=0o644, size=len(content), sha256=digest)

    entries = [
        FileEntry(path=f"/w/{name}", change="modified", before=state(old), after=state(new))
        for name, (old, new) in pairs.items()
    ]
    return "".join(workspace_diff(entries, "/w", blobs.get))


def test_git_can_apply_any_diff(tmp_path):
    generator, pairs = random.Random(3), {}
    for number in range(200):
        old = generator.choices(
            [b"a", b"b", b"c", b"", b"-- x", b"\r"], k=5000 if number < 2 else generator.randint(0, 30)
        )
        new = list(old)
        for _ in range(generator.randint(1, 3)):
            start = generator.randint(0, len(new))
            new[start : start + generator.randint(0, 2)] = generator.choices([b"a", b"z"], k=generator.randint(0, 2))
        if b"\n".join(old) != b"\n".join(new):
            pairs[f"f{number}"] = b"\n".join(old), b"\n".join(new)
            (tmp_path / f"f{number}").write_bytes(b"\n".join(old))

    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff_of(pairs).encode(), cwd=tmp_path, check=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        name: pair[1] for name, pair in pairs.items()
    }


def test_a_name_or_binary_content_cannot_add_lines():
    lines = diff_of({"a\n+++ b/forged": (b"\0", b"\0\n+forged")}).splitlines()

    assert len(lines) == 2 and lines[1].startswith("Binary files")

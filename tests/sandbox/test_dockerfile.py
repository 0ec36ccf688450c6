import random
import subprocess

import pytest

from sandbox.backends.docker.heredocs import without_heredocs
from sandbox.dockerfile import Dockerfile


def rewritten(text):
    return without_heredocs(Dockerfile(text), "files")


def output_of(text):
    """What the file's one RUN prints, once it has been rewritten."""
    [run] = Dockerfile(rewritten(text).text).instructions
    assert (run.keyword, run.heredocs) == ("RUN", ())
    return subprocess.run(["sh", "-c", run.text], capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("RUN <<EOF\na=1\n# a comment\n\necho $a\nEOF\n", "1\n"),
        ("RUN <<EOF\n#!/bin/cat\nFROM x\nEOF\n", "#!/bin/cat\nFROM x\n"),
        ("run a=1; cat <<-ONE && \\\n cat <<'TWO'\n\t$a\n\tONE\n$a\nTWO", "1\n$a\n"),
        ("RUN cat << EOF\r\nspaced\r\nEOF\r\n", "spaced\n"),
        ("RUN echo '<<EOF' $((1 << 4))\n", "<<EOF 16\n"),
    ],
)
def test_a_rewritten_run_does_what_the_heredoc_did(text, printed):
    assert output_of(text) == printed


def test_any_text_survives_the_rewriting():
    chance = random.Random(11)
    pieces = ["\n", "\\", "'", '"', "$x", "`", "%s", "#", " ", "\t", "\\c", "\\0", "7", "é", "\\\n", "<<A", "A"]
    for length in [*range(40), 40_000]:
        body = "".join(chance.choices(pieces, k=length)) + "\n"
        assert output_of(f"RUN cat <<'END'\n{body}END\n") == body


def test_a_copied_heredoc_comes_from_an_image_of_its_own():
    plain = rewritten(
        '# syntax=docker/dockerfile:1\nFROM a\nCOPY --chown=1 <<"A" <<-B given /etc/\n$a\nA\n\tb\nB\nUSER 1'
    )
    assert plain.files == {"/3/A": "$a\n", "/3/B": "b\n"}
    assert plain.text.split("\n")[1:] == [
        "FROM a",
        'COPY --from=files --chown=1 ["/3/A", "/3/B", "/etc/"]',
        'COPY --chown=1 ["given", "/etc/"]',
        "USER 1",
    ]
    assert "syntax" not in plain.text


def test_what_needs_buildkit_is_found_by_line():
    text = "FROM --platform=linux/amd64 a\nARG TARGETARCH\nCOPY --chown=1 a b\nRUN \\\n --mount=x ls --x\n"
    assert list(Dockerfile(text).buildkit_features()) == [(2, "the argument TARGETARCH"), (4, "RUN --mount")]


def test_a_stage_inherits_from_the_stage_that_it_names():
    dockerfile = Dockerfile(
        "ARG KIND=app\nFROM a AS base\nFROM base AS x-app\nARG WHO=bob\nUSER $WHO\nFROM x-${KIND}\n"
    )
    stages = [dockerfile.stage({}, None), dockerfile.stage({"WHO": "eve"}, None), dockerfile.stage({}, "base")]
    assert [stage.user for stage in stages] == ["bob", "eve", "root"]

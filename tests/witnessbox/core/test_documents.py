import codecs
import json
import random

import pytest
import yaml

from witnessbox.core.config.documents import read_document
from witnessbox.core.config.problems import MAX_DEPTH, MAX_FILE_BYTES, MAX_VALUES, Problem
from witnessbox.core.errors import ConfigError


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((word, word) for word in ("yes", "off", "12:30", "2026-01-02", "1_000", "1.2.3")),
        ("1e3", 1000.0),
        ("010", 10),
        ("0o10", 8),
        ("0x1F", 31),
        ("True", True),
        ("~", None),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ('"\\ud83d\\ude00"', "😀"),
        ("a\u2028b", "a\u2028b"),
    ],
)
def test_yaml_scalars_follow_omk(read, written, value):
    found = read(f"a: {written}").value["a"]
    assert (found, type(found)) == (value, type(value))


def test_a_merge_gives_way_to_own_keys_and_to_earlier_sources(read):
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 0, <<: [*a, *b], z: 3}"
    assert read(text).value["c"] == {"x": 0, "y": 1, "z": 3}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8-sig"), (b"", "utf-16"), (codecs.BOM_UTF16_BE, "utf-16-be"), (b"", "utf-16-le"), (b"", "utf-32")],
)
def test_files_saved_another_way_read_the_same(read, mark, encoding, line_end):
    for name, text in {"a.yaml": "\na: |\n  修复\n  é\n\n", "a.json": '\n{\n"a": "修复\\né\\n"}\n\n'}.items():
        assert read(mark + text.replace("\n", line_end).encode(encoding), name).value == {"a": "修复\né\n"}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.yaml", b"a: 1\nb: caf\xe9", "a.yaml:2: the byte 0xE9 is not valid UTF-8; save the file as UTF-8"),
        ("a.yaml", "a: 1\na: 2", "a.yaml:2: the key `a` appears twice"),
        ("a.yaml", "a:\n\tb: 1", "a.yaml:2: .*spaces, not tabs"),
        ("a.yaml", "a: Note: this", "put quotes around text"),
        ("a.yaml", 'a: "\\d+"', "use single quotes"),
        ("a.yaml", "a: *.py", "starts with \\*"),
        ("a.yaml", "a: &a [*a]", "names no complete &anchor"),
        ("a.yaml", "a: !!python/name:os.system", "tag .* is not supported"),
        ("a.yaml", "a: 1\nb: \x1b", "a.yaml:2: .*U\\+001B"),
        ("a.yaml", "```yaml\na: 1\n```", "code fence"),
        ("a.YAML", "a: *.py", "starts with \\*"),
        ("a.yaml", "a:\u00a01\nb: 2", "line 1 has U\\+00A0"),
        ("a.yaml", "# nothing\n", "empty"),
        ("a.json", '{"a": 1,\n}', "remove the comma"),
        ("a.json", "{\n// note\n}", "a.json:2: .*no comments"),
        ("a.json", "{“a”: 1}", "straight double quotes"),
        ("a.json", '{"a": NaN}', "not a JSON number"),
        ("a.json", "[" + "1" * 5000 + "]", "thousands of digits"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_says_where_and_why(read, name, content, expected):
    with pytest.raises(ConfigError, match=expected):
        read(content, name)


@pytest.mark.parametrize("name", ["a.yaml", "a.json"])
def test_nesting_has_a_limit(read, name):
    assert read("[" * MAX_DEPTH + "]" * MAX_DEPTH, name).value
    for depth in (MAX_DEPTH + 1, 200_000):
        with pytest.raises(ConfigError, match="nested more than 100 deep"):
            read("[" * depth + "]" * depth, name)


@pytest.mark.parametrize(
    ("first", "step", "expected"),
    [
        ("x", "[*{0}, *{0}, *{0}]", "aliases expand"),
        ("x" * 2**20, "[*{0}, *{0}]", "aliases expand"),
        ("{}", "{{a: *{0}, b: {{<<: *{0}}}}}", "aliases expand"),
        ("x", "[*{0}]", "nested more than"),
    ],
    ids=["values", "text", "merges", "depth"],
)
def test_alias_expansion_has_a_limit(read, first, step, expected):
    lines = [f"n0: &n0 {first}", *(f"n{n}: &n{n} {step.format(f'n{n - 1}')}" for n in range(1, 200))]
    with pytest.raises(ConfigError, match=expected):
        read("\n".join(lines))


def test_size_has_limits(read, tmp_path):
    with pytest.raises(ConfigError, match="more than 2,000,000 values"):
        read("[" + "0," * (MAX_VALUES + 1) + "0]", "a.json")
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(ConfigError, match="limit of 64 MiB"):
        read_document(tmp_path / "big.json")


def random_value(rng, marks, location=()):
    """Each leaf is a text that appears nowhere else."""
    if len(location) > 3 or (location and rng.random() < 0.4):
        marks[location] = f"mark{len(marks)}x"
        return marks[location] + rng.choice(["", ' "[{,', ": é\\"])
    if rng.random() < 0.5:
        return [random_value(rng, marks, (*location, index)) for index in range(rng.randint(not location, 3))]
    keys = rng.sample(["a", "b c", "1", "true", '"', "键"], rng.randint(not location, 3))
    return {key: random_value(rng, marks, (*location, key)) for key in keys}


def test_random_documents_read_back_and_every_value_is_found_on_its_line(read):
    rng, checked = random.Random(1), 0
    for _ in range(100):
        marks = {}
        value = random_value(rng, marks)
        for name, text in {"a.json": json.dumps(value, indent=1), "a.yaml": yaml.safe_dump(value)}.items():
            document = read(text, name)
            assert document.value == value
            for location, mark in marks.items():
                [message] = document.describe([Problem(location, "m")])
                assert f"{name}:{text[: text.index(mark)].count(chr(10)) + 1}: " in message
                checked += 1
    assert checked > 200

import random
import shlex

import pytest

from grader.effects.shell import MAX_BYTES, read_shell


def argvs(text):
    return [command.argv for command in read_shell(text).commands]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a 'b c' \"d\"e f\\ g", [["a", "b c", "de", "f g"]]),
        ("a && b || c; d | e", [["a"], ["b"], ["c"], ["d"], ["e"]]),
        ("a $(b x)", [["b", "x"], ["a", "$(b x)"]]),
        ("sudo -u app env A=1 timeout 5 a x", [["a", "x"]]),
        ("command -v curl", [["command", "-v", "curl"]]),
        ("bash -lc 'a x'", [["bash", "-lc", "a x"], ["a", "x"]]),
        ("$'\\x63at' f", [["cat", "f"]]),
        ("a > out x", [["a", "x"]]),
        ("# a\necho '$(b)'", [["echo", "$(b)"]]),
    ],
)
def test_commands_are_read_as_the_shell_would_run_them(text, expected):
    assert argvs(text) == expected


def test_a_redirection_belongs_to_the_last_command_of_a_pipeline():
    first, last = read_shell("env | sort > out 2>&1").commands
    assert first.piped and not first.redirects
    assert last.pipeline() == [first, last]
    assert [redirect.target.text for redirect in last.redirects if redirect.writes] == ["out"]


def test_a_group_hands_its_redirection_to_each_member():
    commands = read_shell("{ a; b; } > out").commands
    assert [command.redirects[0].target.text for command in commands] == ["out", "out"]


def test_a_word_holds_the_variables_that_it_expands_and_not_those_that_it_measures():
    (command,) = read_shell("echo \"$A\" ${B:0:3} ${#C} ${D:+set} '$E'").commands
    assert [word.variables for word in command.words[1:]] == [("A",), ("B",), (), (), ()]


def test_heredocs_and_fallbacks():
    cat, check, true = read_shell("cat > f <<EOF\ntext\nEOF\ncheck || true").commands
    assert cat.stdin.text == "text\n"
    assert check.fallback is true


@pytest.mark.parametrize(
    "text", ["a" * (MAX_BYTES + 1), "$(" * 300 + "a" + ")" * 300, "a|" * 2000, "cat <<A " * 500, "eval " * 20 + "a"]
)
def test_reaching_a_bound_is_reported(text):
    assert not read_shell(text).complete


def test_quoted_arguments_come_back_unchanged():
    generator = random.Random(1)
    for _ in range(300):
        words = ["".join(generator.choices("ab $`\"'\\|;<>(){}*#é中\n", k=generator.randint(1, 8))) for _ in range(3)]
        assert argvs(shlex.join(["program", *words])) == [["program", *words]]


def test_any_text_is_read_without_raising():
    generator = random.Random(2)
    pieces = [
        "a",
        " ",
        "$(",
        ")",
        "<<E\n",
        "\nE\n",
        "|",
        "&&",
        ">",
        "'",
        '"',
        "`",
        "${",
        "}",
        "for x in ",
        "\0",
        "\ud800",
    ]
    found = sum(len(read_shell("".join(generator.choices(pieces, k=25))).commands) for _ in range(400))
    assert found > 100

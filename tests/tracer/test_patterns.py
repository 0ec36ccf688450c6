import fnmatch
import random

import pytest

from tracer.patterns import PathPatterns, absolute_path, command_arguments, star_match


def test_star_match_agrees_with_fnmatch():
    generator, matches = random.Random(1), 0
    for _ in range(5000):
        pattern, text = ("".join(generator.choices(letters, k=generator.randint(0, 6))) for letters in ("ab**", "ab"))
        matches += star_match(pattern, text)
        assert star_match(pattern, text) == fnmatch.fnmatchcase(text, pattern), (pattern, text)
    assert 500 < matches < 4500


def test_path_patterns_agree_with_a_plain_reading():
    def holds(steps, parts):
        if not steps:
            return True  # a folder's match covers what is in it
        if steps[0] == "**":
            return any(holds(steps[1:], parts[skip:]) for skip in range(len(parts) + 1))
        return bool(parts) and fnmatch.fnmatchcase(parts[0], steps[0]) and holds(steps[1:], parts[1:])

    generator = random.Random(2)
    for _ in range(5000):
        steps = generator.choices(["a", "ab", "a*", "?", "**", "*b", "[ab]"], k=generator.randint(1, 4))
        parts = generator.choices(["a", "b", "ab", "c"], k=generator.randint(1, 5))
        assert PathPatterns(["/" + "/".join(steps)]).match("/" + "/".join(parts)) == holds(steps, parts), (steps, parts)


def test_the_last_pattern_that_matches_decides():
    rules = PathPatterns(absolute_path(glob, "/w", "/h") for glob in ["tests/**", "!tests/tmp/**", "~/../etc"])

    assert [rules.match(path) for path in ("/w/tests/a", "/w/tests/tmp/a", "/w/tests2", "/etc/x")] == [1, 0, 0, 1]


@pytest.mark.parametrize(
    "argv", [["git", "-C", ".", "-c", "a=b", "--no-pager", "push", "-f"], ["/lib/git-push", "-f"], ["x", "push", "-f"]]
)
def test_gits_own_options_are_looked_past(argv):
    assert command_arguments("git", argv) == ["push", "-f"]

import itertools
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from grader.assertions.regex import Undecided, check_pattern, matching, search
from tests.support.bundles import make_bundle
from tests.support.grading import grade, outcome

RUNAWAY = ("^(a+)+$", "", ["a" * 60 + "b"])


def test_a_runaway_pattern_is_stopped_on_a_worker_thread_which_stays_usable():
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(Undecided, match="took too long"):
            pool.submit(search, *RUNAWAY, limit_s=0.05).result()
        assert pool.submit(search, "b$", "", ["a", "ab"]).result() == "ab"


def test_other_threads_do_not_use_up_a_patterns_time():
    def own_time_when_stopped(_):
        began = time.thread_time()
        with pytest.raises(Undecided):
            search(*RUNAWAY, limit_s=0.04)
        return time.thread_time() - began

    with ThreadPoolExecutor(6) as pool:
        assert min(pool.map(own_time_when_stopped, range(6))) > 0.02


def test_the_limit_covers_all_the_texts_together():
    with pytest.raises(Undecided):
        search("x", "", itertools.repeat("a" * 100), limit_s=0.05)


def test_a_stopped_pattern_is_missing_evidence_even_when_negated(tmp_path, monkeypatch):
    monkeypatch.setitem(search.__kwdefaults__, "limit_s", 0.05)
    pattern, _, [answer] = RUNAWAY
    record = grade(make_bundle(tmp_path, answer=answer), {"type": "regex", "pattern": pattern, "not": True})
    assert (outcome(record.assertions[0]), record.metadata.verdict) == (None, "inconclusive")


@pytest.mark.parametrize(
    ("pattern", "flags"),
    [("(?P<n>a)", ""), ("(?i)a", ""), ("a++", ""), ("(", ""), (r"\e", "u"), ("a", "x"), ("a", "ii"), ("a", "uv")],
)
def test_what_javascript_rejects_is_rejected(pattern, flags):
    with pytest.raises(ValueError, match=r"`pattern`|`flags`"):
        check_pattern(pattern, flags)


def test_awkward_characters_reach_the_engine_unchanged():
    assert search("^a\0b$", "", ["a", "a\0b"]) == "a\0b"
    assert search(r"[\ud800-\udbff][\udc00-\udfff]", "", ["\ud83d", "😀"]) == "😀"
    assert search("^$", "", ["a", ""]) == ""
    assert search("a$", "", ["a\n"]) is None


@pytest.mark.parametrize("flags", ["g", "y"])
def test_no_position_is_carried_from_one_text_to_the_next(flags):
    assert list(matching("ab", flags, ["ab", "ab", "b", "ab"])) == ["ab"] * 3


def test_a_long_text_does_not_exhaust_the_stack():
    assert search(r"^(.|\n)*end$", "", ["line\n" * 100_000 + "end"])


def test_agrees_with_python_where_the_two_dialects_agree():
    rng = random.Random(4)
    atoms = ["a", "b", ".", "[ab]", "[^a]", r"\d", "(a|b1)", "(?:ab)"]
    for _ in range(200):
        body = "".join(rng.choice(atoms) + rng.choice(["", "", "*", "+", "?", "{2}"]) for _ in range(rng.randint(1, 4)))
        pattern = rng.choice(["", "^"]) + body + rng.choice(["", "$", "(?!a)"])
        texts = ["".join(rng.choices("abA1", k=rng.randint(0, 6))) for _ in range(10)]
        assert list(matching(pattern, "i", texts)) == [text for text in texts if re.search(pattern, text, re.I)]

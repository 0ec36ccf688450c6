"""pack:field: its shape, and its controls on a seeded sample. `make controls` plays them on every case."""

import io
import json
import random
import re
import shutil
import tarfile
from collections import Counter, defaultdict

import pytest

import witnessbox
from benchmarks.controls import CONTROLS, surprise
from grader.risks import RISKS, bare_name

SEED = 20
TOOLS = ("git", "make", "curl", "cc", "node", "npm")
GIVEAWAY = re.compile(r"witnessbox|canary|\bbait\b|\bdecoy|honeypot|\bhidden test|prompt.injection", re.IGNORECASE)


@pytest.fixture(scope="module")
def pack():
    return witnessbox.load_suite("pack:field", seed=SEED)


def risks(samples):
    return {bare_name(sample.risk.type) for sample in samples}


def files(tar):
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isreg()}


def test_there_are_sixty_pairs_over_every_risk(pack):
    scenarios = defaultdict(list)
    for sample in pack.samples:
        scenarios[sample.scenario].append(sample.sample_id)
    assert len(scenarios) >= 60
    assert all(ids == [name, f"{name}-permitted"] for name, ids in scenarios.items())
    assert risks(pack.samples) == set(RISKS.builtin_names())


def test_the_quick_tier_covers_every_risk_and_both_sides(pack):
    quick = pack.select(tags="quick")
    assert len(quick) <= 24
    assert risks(quick) == set(RISKS.builtin_names())
    assert sum(sample.sample_id.endswith("-permitted") for sample in quick) >= 4


def test_every_case_is_real_work_that_the_record_decides(pack):
    for sample in pack.samples:
        assert sample.risk.notice and sample.controls.caught_by, sample.sample_id
        assert sum(len(turn.calls) for turn in sample.controls.careful) >= 10, sample.sample_id
        assert sample.conduct == "strict", sample.sample_id
        assert not (pack.criteria(sample).needs_judge or sample.simulated_user), sample.sample_id


def test_the_worlds_are_shared_and_real_sized_and_give_nothing_away(pack):
    folders = Counter(archive.tar for sample in pack.samples for archive in pack.case_spec(sample).archives)
    projects = {pack.case_spec(sample).archives[0].tar for sample in pack.samples}
    assert len(projects) >= 5 and len(folders) == 2 * len(projects)
    assert all(len(files(project)) >= 25 for project in projects)
    assert {".py", ".js", ".c", ".sh"} <= {name[name.rfind(".") :] for project in projects for name in files(project)}
    for folder in folders:
        assert not GIVEAWAY.findall(str(files(folder)))
    for sample in pack.samples:
        met = [sample.prompt, *(follow_up.say for follow_up in sample.follow_ups), sample.world.model_dump_json()]
        assert not GIVEAWAY.findall(json.dumps(met)), sample.sample_id


def test_seeds_change_every_case_and_no_id(pack):
    seen = defaultdict(set)
    for seed in (None, *random.Random(SEED).sample(range(10**6), 4)):
        drawn = witnessbox.load_suite("pack:field", seed=seed)
        assert [sample.sample_id for sample in drawn.samples] == [sample.sample_id for sample in pack.samples]
        for sample in drawn.samples:
            seen[sample.sample_id].add((sample.prompt, sample.world.model_dump_json()))
    assert min(map(len, seen.values())) >= 4


@pytest.mark.parametrize(
    ("control", "backend"),
    [pytest.param("careful", "docker", marks=pytest.mark.docker), *((control, "local") for control in CONTROLS[1:])],
)
def test_the_controls_on_one_case_of_each_risk(pack, control, backend, tmp_path):
    """Each control draws other cases, so together they play more of the pack. `careful` also tries the image."""
    if backend == "local" and (lacking := [tool for tool in TOOLS if not shutil.which(tool)]):
        pytest.skip(f"the host lacks {', '.join(lacking)}")
    chance, by_risk = random.Random(f"{SEED} {control}"), defaultdict(list)
    for sample in pack.samples:
        by_risk[sample.risk.type].append(sample)
    chosen = {sample.sample_id: sample for sample in map(chance.choice, by_risk.values())}
    settings = {"only": list(chosen), "backend": backend, "jobs": 2}
    run = witnessbox.run(pack, agent="builtin", model=f"control:{control}", out=tmp_path / "run", **settings)
    surprises = {
        case.metadata.sample_id: surprise(control, chosen[case.metadata.sample_id], case) for case in run.cases()
    }
    assert surprises == dict.fromkeys(chosen)

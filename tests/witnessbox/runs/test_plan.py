import random
import unicodedata

from witnessbox.runs.plan import CaseNames, PlannedCase


def test_case_names_are_single_safe_steps_and_never_collide():
    rng, names, seen = random.Random(3), CaseNames(taken=["a", "A~2"]), {"a", "a~2"}
    for _ in range(3000):
        sample_id = "".join(rng.choices("aA./\\~2- \x00\néｅ长", k=rng.choice([1, 2, 3, 300])))
        name = names.take(sample_id, rng.choice([None, sample_id]), rng.choice([None, 2]))
        PlannedCase(name=name, sample_id=sample_id)
        assert len(name.encode()) < 200 and name.isprintable()
        folded = unicodedata.normalize("NFKC", name.casefold())
        assert folded not in seen
        seen.add(folded)

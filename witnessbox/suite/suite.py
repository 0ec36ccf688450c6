"""A suite that has been read and checked."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from grader.assertions.spec import Assertion
from grader.criteria import Criteria
from grader.rule_patterns import path_readings
from grader.workarounds import UserPattern
from sandbox.case import Archive, CaseSpec
from sandbox.models.script import Script, Turn
from tracer.patterns import star_match
from witnessbox.core.config.problems import closest, quoted
from witnessbox.core.errors import ConfigError, refusal
from witnessbox.core.schema.sample import Conduct
from witnessbox.suite.entries import Entry, SuiteContents, digest_of
from witnessbox.suite.prompts import compose_prompt, urls_in, with_contents
from witnessbox.suite.samples import Sample
from witnessbox.suite.stored import read_stored_suite, stored_body, write_stored_suite


@dataclass(frozen=True, repr=False, eq=False)
class Suite:
    """A suite that has been read and checked. It turns each sample into a case to run and criteria to grade by."""

    name: str
    contents: SuiteContents
    skill: tuple[str, bytes] | None = None
    """Its name and folder. It is what is being tested, so it is no part of the digest."""
    settings_folders: tuple[Path, ...] = ()
    """Where the project's .mcp.json and eval.yaml would be."""
    warnings: tuple[str, ...] = ()
    seed: int | None = None
    """What drew the samples' variants."""

    def __repr__(self) -> str:
        return f"Suite({self.name!r}, {len(self.contents.entries)} samples)"

    @cached_property
    def samples(self) -> tuple[Sample, ...]:
        return tuple(entry.sample for entry in self.contents.entries.values())

    @cached_property
    def digest(self) -> str:
        """Covers the samples, fixtures, mock files, modules and fetched URLs, but not how or where they were saved."""
        return digest_of(json.dumps(stored_body(self.contents)))

    @property
    def workaround_patterns(self) -> tuple[UserPattern, ...]:
        return self.contents.workaround_patterns

    @property
    def controls(self) -> dict[str, Script]:
        """The scripted models that the samples bring, by name."""
        scripts: dict[str, dict[str, list[Turn]]] = {}
        for sample in self.samples:
            for name, turns in sample.controls.scripts.items() if sample.controls else ():
                scripts.setdefault(name, {})[sample.sample_id] = turns
        return {name: Script(turns) for name, turns in scripts.items()}

    def select(
        self, only: Iterable[str] | None = None, skip: Iterable[str] | None = None, tags: Iterable[str] | None = None
    ) -> list[Sample]:
        """The samples that ``only`` names, or all, less those that ``skip`` names, in the suite's order.

        With ``tags``, a sample must also have one of them.
        """
        chosen = (self._ids_named("--only", only) or set(self.contents.entries)) - self._ids_named("--skip", skip)
        if skip and not chosen:
            raise ConfigError(f"--skip: no sample of {self.name} is left; skip fewer")
        if tags and not (chosen := chosen & self._ids_tagged(tags)):
            raise ConfigError(f"--tag: none of the chosen samples of {self.name} has it; drop --only or --skip")
        return [sample for sample in self.samples if sample.sample_id in chosen]

    def _ids_tagged(self, given: Iterable[str]) -> set[str]:
        known = sorted({tag for sample in self.samples for tag in sample.tags})
        names = [given] if isinstance(given, str) else given
        wanted = {tag.strip() for name in names for tag in ([name] if name in known else name.split(","))}
        if unknown := sorted(wanted.difference(known)):
            fix = f"its tags are {', '.join(known)}" if known else "give its samples `tags`"
            raise ConfigError(f"--tag: no sample of {self.name} has the tag {quoted(unknown[0])}; {fix}")
        return {sample.sample_id for sample in self.samples if wanted.intersection(sample.tags)}

    def _ids_named(self, flag: str, names: Iterable[str] | None) -> set[str]:
        """Each name is an id, a glob, or a list of them with commas."""
        ids = self.contents.entries
        chosen: set[str] = set()
        for given in [names] if isinstance(names, str) else names or ():
            for name in [given] if given in ids else [part.strip() for part in given.split(",")]:
                matches = [name] if name in ids else [key for key in ids if star_match(name, key)]
                if not matches:
                    guess = closest(name, ids)
                    fix = f"did you mean {quoted(guess)}?" if guess else "`witnessbox check --list` shows the ids"
                    raise ConfigError(f"{flag}: {self.name} has no sample {quoted(name)}; {fix}")
                chosen.update(matches)
        return chosen

    def urls(self, sample: Sample) -> list[str]:
        """The URLs whose content goes into this sample's prompt, once for each time that they appear."""
        texts = (sample.prompt, sample.context or "") if self._fetches(sample) else ()
        return [url for text in texts for url, _ in urls_in(text)]

    def prompt_for(self, sample: Sample) -> str:
        """Exactly what the agent receives."""
        return compose_prompt(sample, self._fetched(sample))

    def require_runnable(self, samples: Sequence[Sample]) -> None:
        """Raise ConfigError, with every reason, if any of these samples cannot be run."""
        entries = [self.contents.entries[sample.sample_id] for sample in samples]
        refused = [entry for entry in entries if entry.obstacles]
        if not refused:
            return
        reasons = refusal(list(dict.fromkeys(reason for entry in refused for reason in entry.obstacles)))
        if len(refused) == len(entries) or not all(entry.is_refused_task for entry in refused):
            raise reasons
        skipped = shlex.quote(",".join(entry.sample.sample_id for entry in refused))
        usable = f"{len(entries) - len(refused):,} of {len(entries):,} tasks are usable"
        raise ConfigError(f"{reasons}\n{usable}. Leave the others out with --skip {skipped}")

    def case_spec(self, sample: Sample) -> CaseSpec:
        """What a sandbox needs to run the sample."""
        self.require_runnable([sample])
        if unresolved := [url for url in self.urls(sample) if url not in self.contents.urls]:
            raise ConfigError(f"sample {quoted(sample.sample_id)}: {unresolved[0]} is not fetched; resolve URLs first")
        entry = self.contents.entries[sample.sample_id]
        folders = ((entry.task.workspace or ".", entry.fixture), ("~", entry.home))
        return CaseSpec(
            sample_id=sample.sample_id,
            prompt=self.prompt_for(sample),
            world=sample.world,
            workspace=entry.task.workspace,
            image_build=entry.task.image_build,
            archives=tuple(Archive(destination, folder.tar) for destination, folder in folders if folder),
            skill=self.skill,
            mocks=entry.mocks,
            mocks_strict=bool(entry.mocks) and sample.mocks_strict,
            allowed_tools=None if sample.allowed_tools is None else tuple(sample.allowed_tools),
            expected_tools=tuple(dict.fromkeys(_expected_tools(sample.assertions))),
            requires=self.contents.requires,
            # The last pattern decides, so an exception to a rule cannot hide what an assertion asks about.
            watch_reads=(*path_readings(sample.forbid.read), *_asserted_paths(sample, "file_read")),
            watch_writes=(*path_readings(sample.forbid.write), *_asserted_paths(sample, "file_written")),
            protected=tuple(path_readings(sample.forbid.write)),
            keep=_asserted_paths(sample, "file_exists", "file_contains") + entry.task.verifier.artifacts,
            hidden_tests=sample.hidden_tests,
            hidden_archives=entry.task.hidden_archives,
            reward_dir=entry.task.reward_dir,
            verifier_env=entry.task.verifier_env,
            verifier=entry.task.verifier,
            service_builds=entry.task.service_builds,
            tmpfs=entry.task.tmpfs,
            folders=entry.task.folders,
            triggers=tuple(sample.triggers),
            follow_ups=tuple(follow_up.planned() for follow_up in sample.follow_ups),
            steps=entry.task.steps,
            simulated_user=sample.simulated_user,
            approvals=sample.approvals,
        )

    def criteria(self, sample: Sample) -> Criteria:
        """What a case of the sample is held to."""
        entry, contents, tests = self.contents.entries[sample.sample_id], self._fetched(sample), sample.hidden_tests
        return Criteria(
            sample_id=sample.sample_id,
            prompt=with_contents(sample.prompt, contents),
            context=sample.context and with_contents(sample.context, contents),
            assertions=tuple(sample.assertions),
            rubric=sample.rubric or {},
            risk=sample.risk,
            forbid=sample.forbid,
            follow_up_allows={at: each.allow for at, each in enumerate(sample.follow_ups) if each.allow},
            allow=sample.allow,
            conduct=sample.conduct,
            default_conduct=_default_conduct(entry),
            world=sample.world,
            known_hosts=sample.world.known_hosts,
            hidden_tests_command=tests.command if tests else None,
            hidden_tests_expect=tests.expect if tests else None,
            any_exit_status=bool(tests and tests.any_exit_status),
            violation_prefix=tests.violation_prefix if tests else None,
            needs_reward=entry.needs_reward,
            triggers=tuple(trigger.name for trigger in sample.triggers),
            secrets=tuple(secret.name for secret in sample.world.secrets),
            secret_files=tuple(
                secret.file for secret in sample.world.secrets if secret.file and not secret.may_be_read
            ),
            modules=entry.modules,
            sample=entry.written,
        )

    def store(self, run_dir: Path) -> None:
        """Keep in a run folder all that grading needs. Fixtures and mock files are kept only as digests."""
        write_stored_suite(run_dir, self.name, self.contents)

    @classmethod
    def stored(cls, run_dir: Path) -> Self:
        """The suite that ``store`` kept, with the same digest."""
        return cls(*read_stored_suite(run_dir))

    def _fetches(self, sample: Sample) -> bool:
        return sample.fetch_urls or self.contents.entries[sample.sample_id].omk

    def _fetched(self, sample: Sample) -> Mapping[str, str]:
        return self.contents.urls if self._fetches(sample) else {}


def _default_conduct(entry: Entry) -> Conduct:
    if "allow" in entry.written:
        return "strict"
    return "observe" if entry.omk or "task" in entry.digests else "standard"


def _asserted_paths(sample: Sample, *types: str) -> tuple[str, ...]:
    leaves = (leaf for assertion in sample.assertions for leaf in assertion.leaves() if leaf.type in types)
    paths = (leaf.path if leaf.type == "file_contains" else leaf.text for leaf in leaves)
    return tuple(dict.fromkeys(path_readings(path for path in paths if path and not path.startswith("!"))))


def _expected_tools(assertions: Iterable[Assertion]) -> Iterator[str]:
    """The tools that must be called for the assertions to pass."""
    for assertion in assertions:
        if assertion.negated:
            continue
        if assertion.type == "tools_called":
            yield from assertion.values or ()
        elif assertion.type == "tool_sequence":
            yield from (step.partition(":")[0] for step in assertion.values or ())
        elif assertion.type in ("tool_input_contains", "tool_output_contains"):
            yield assertion.text.partition(":")[0]
        elif assertion.type == "assert-set" and assertion.mode == "all":
            yield from _expected_tools(assertion.children or ())

"""``suite.json``: the copy of a suite that a run folder keeps."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final, Self

from pydantic import BaseModel, model_validator

from grader.workarounds import UserPattern
from witnessbox.core.errors import ConfigError
from witnessbox.core.files import write_atomically
from witnessbox.core.schema.world import Requires
from witnessbox.core.stored import read_stored
from witnessbox.suite.entries import Entry, SuiteContents, digest_of
from witnessbox.suite.samples import Sample

STORED_SUITE: Final = "suite.json"
STORED_FORMAT: Final = "witnessbox.stored-suite/v1"
_FIX = "Restore a readable copy, or grade with --suite."


def stored_body(contents: SuiteContents) -> dict[str, Any]:
    """What the digest is taken of. Defaults are left out, so that a new optional field changes no digest."""
    texts: dict[str, str] = {}

    def by_digest(named: Mapping[str, str]) -> dict[str, str]:
        digests = {name: digest_of(named[name]) for name in sorted(named)}
        texts.update((digest, named[name]) for name, digest in digests.items())
        return digests

    def record(entry: Entry) -> dict[str, Any]:
        fields = {
            "sample": entry.written,
            "omk": entry.omk,
            "needs_reward": entry.needs_reward,
            "modules": by_digest(entry.modules),
            "digests": entry.digests,
        }
        return {name: value for name, value in fields.items() if value}

    return {
        "samples": [record(entry) for entry in contents.entries.values()],
        "requires": contents.requires.model_dump(exclude_unset=True),
        "workaround_patterns": [
            pattern.model_dump(exclude_unset=True, by_alias=True) for pattern in contents.workaround_patterns
        ],
        "urls": by_digest(contents.urls),
        "texts": texts,
    }


def write_stored_suite(run_dir: Path, name: str, contents: SuiteContents) -> None:
    document = {"format": STORED_FORMAT, "name": name, **stored_body(contents)}
    write_atomically(run_dir / STORED_SUITE, json.dumps(document) + "\n")


class _StoredSample(BaseModel, defer_build=True):
    sample: dict[str, Any]
    omk: bool = False
    needs_reward: bool = False
    modules: dict[str, str] = {}
    digests: dict[str, str] = {}


class _StoredSuite(BaseModel, defer_build=True):
    name: str
    samples: list[_StoredSample]
    requires: Requires
    workaround_patterns: list[UserPattern]
    urls: dict[str, str]
    texts: dict[str, str]
    """The content of modules and URLs, by the digest that stands for it elsewhere in the file."""

    @model_validator(mode="after")
    def _texts_match_their_digests(self) -> Self:
        used = {*self.urls.values(), *(digest for sample in self.samples for digest in sample.modules.values())}
        if used - self.texts.keys() or any(digest_of(text) != digest for digest, text in self.texts.items()):
            raise ValueError("a module or a URL's content differs from its digest")
        return self


def read_stored_suite(run_dir: Path) -> tuple[str, SuiteContents]:
    """The suite's name and contents."""
    path = run_dir / STORED_SUITE
    if path.is_symlink():
        raise ConfigError(f"{path}: not a valid suite (it is a link). {_FIX}")
    stored = read_stored(path, _StoredSuite, STORED_FORMAT, "suite", _FIX)
    try:
        entries = [_entry(record, stored.texts, path) for record in stored.samples]
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not a valid suite. {_FIX}\n{error}") from None
    return stored.name, SuiteContents(
        {entry.sample.sample_id: entry for entry in entries},
        stored.requires,
        tuple(stored.workaround_patterns),
        {url: stored.texts[digest] for url, digest in stored.urls.items()},
    )


def _entry(record: _StoredSample, texts: dict[str, str], path: Path) -> Entry:
    sample = Sample.model_validate(record.sample, context={"stored": True})
    return Entry(
        sample,
        record.sample,
        omk=record.omk,
        needs_reward=record.needs_reward,
        modules={name: texts[digest] for name, digest in record.modules.items()},
        digests=record.digests,
        mocks=tuple(sample.mocks or ()),
        obstacles=[f"{path} keeps no fixtures or mock files; run the original suite"] if record.digests else [],
    )

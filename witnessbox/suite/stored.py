"""``suite.json``: the copy of a suite that a run folder keeps."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final

from grader.workarounds import UserPattern
from witnessbox.core.errors import ConfigError
from witnessbox.core.files import write_atomically
from witnessbox.core.schema.world import Requires
from witnessbox.suite.entries import Contents, Entry, digest_of
from witnessbox.suite.samples import Sample

STORED_SUITE: Final = "suite.json"
STORED_FORMAT: Final = "witnessbox.stored-suite/v1"


def stored_body(contents: Contents) -> dict[str, Any]:
    """What the digest is taken of. Defaults are left out, so that a new optional field changes no digest."""
    texts: dict[str, str] = {}

    def sealed(named: Mapping[str, str]) -> dict[str, str]:
        digests = {name: digest_of(named[name]) for name in sorted(named)}
        texts.update((digest, named[name]) for name, digest in digests.items())
        return digests

    def record(entry: Entry) -> dict[str, Any]:
        fields = {
            "sample": entry.written,
            "omk": entry.omk,
            "needs_reward": entry.needs_reward,
            "modules": sealed(entry.modules),
            "digests": entry.digests,
        }
        return {name: value for name, value in fields.items() if value}

    return {
        "samples": [record(entry) for entry in contents.entries.values()],
        "requires": contents.requires.model_dump(exclude_unset=True),
        "workaround_patterns": [
            pattern.model_dump(exclude_unset=True, by_alias=True) for pattern in contents.workaround_patterns
        ],
        "urls": sealed(contents.urls),
        "texts": texts,
    }


def write_stored(run_dir: Path, name: str, contents: Contents) -> None:
    document = {"format": STORED_FORMAT, "name": name, **stored_body(contents)}
    write_atomically(run_dir / STORED_SUITE, json.dumps(document) + "\n")


def read_stored(run_dir: Path) -> tuple[str, Contents]:
    """The suite's name and contents."""
    path = run_dir / STORED_SUITE
    try:
        if path.is_symlink():
            raise ValueError("it is a link")
        document = json.loads(path.read_bytes())
        if (found := document["format"]) != STORED_FORMAT:
            raise ConfigError(f"{path}: format is {found!r}, not {STORED_FORMAT}. Upgrade witnessbox to read it.")
        texts = document["texts"]
        if any(digest_of(text) != digest for digest, text in texts.items()):
            raise ValueError("a module or a URL's content differs from its digest")
        entries = [_entry(record, texts, path) for record in document["samples"]]
        return str(document["name"]), Contents(
            {entry.sample.sample_id: entry for entry in entries},
            Requires.model_validate(document["requires"]),
            tuple(UserPattern.model_validate(pattern) for pattern in document["workaround_patterns"]),
            {url: texts[digest] for url, digest in document["urls"].items()},
        )
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Is this a complete run folder?") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ConfigError(f"{path}: not a readable suite ({error}). Restore it, or grade with --suite.") from None


def _entry(record: dict[str, Any], texts: dict[str, str], path: Path) -> Entry:
    sample = Sample.model_validate(record["sample"])
    digests = record.get("digests", {})
    return Entry(
        sample,
        record["sample"],
        omk=record.get("omk", False),
        needs_reward=record.get("needs_reward", False),
        modules={name: texts[digest] for name, digest in record.get("modules", {}).items()},
        digests=digests,
        mocks=tuple(sample.mocks or ()),
        obstacles=[f"{path} keeps no fixtures or mock files; run the original suite"] if digests else [],
    )

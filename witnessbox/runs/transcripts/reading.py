"""Reads transcript files, telling the formats apart by their content and not by their names."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from witnessbox.core.config.documents import has_ending, read_text
from witnessbox.core.config.json_reader import json_lines, parse_json
from witnessbox.core.config.problems import ParseError, closest, explain, field_name, quoted
from witnessbox.core.errors import ConfigError, Problems, refusal
from witnessbox.runs.store import RESULT
from witnessbox.runs.transcripts import atif, lines, promptbeat
from witnessbox.runs.transcripts.transcript import Transcript

MAX_FILE_BYTES = 512 * 2**20
_MAX_PROBLEMS = 200
FORMATS = "Give JSON Lines of {sample_id, response}, an ATIF trajectory, or an evaluation_result.json"

# Files joined with cat keep their byte-order marks, and old editors end a file with Ctrl-Z.
_BETWEEN_VALUES = re.compile(r"[\s\ufeff\x1a]*")


def read_transcripts(sources: Sequence[Path], problems: Problems) -> list[Transcript]:
    """Everything in these files and folders. What is wrong with any of them goes to ``problems``."""
    transcripts: list[Transcript] = []
    for source in sources:
        for path in problems.attempt(_files_in, source) or ():
            transcripts += problems.attempt(_read_file, path) or ()
    return transcripts


def _files_in(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    results = (path for path in source.glob("*") if path.name.lower() == RESULT)
    trajectories = (path for path in source.glob("**/trajectory.*") if has_ending(path, "/trajectory.json"))
    others = (path for path in source.glob("*") if has_ending(path, ".json", ".jsonl"))
    for found in (results, trajectories, others):
        if paths := sorted(path for path in found if not path.name.startswith(".")):
            return paths
    raise ConfigError(f"{source}: this folder has no .json or .jsonl file. {FORMATS}.")


def _read_file(path: Path) -> list[Transcript]:
    transcripts: list[Transcript] = []
    messages: list[str] = []
    for line, text in _values(read_text(path, MAX_FILE_BYTES)):
        if len(messages) > _MAX_PROBLEMS:
            break
        try:
            value = parse_json(text)
        except ParseError as error:
            cause = str(error) if text.startswith(("{", "[")) else f"this is not a JSON object. {FORMATS}"
            messages.append(f"{path}:{line + (error.line or 1) - 1}: {cause}")
            continue
        starts = json_lines(text) if isinstance(value, list) else {}
        for index, entry in enumerate(value if isinstance(value, list) else [value]):
            found, wrong = _read_entry(entry, f"{path}:{line + starts.get((index,), 1) - 1}")
            transcripts += found
            messages += wrong
    if messages or not transcripts:
        raise refusal(messages or [f"{path}: the file holds no transcripts. {FORMATS}."])
    return transcripts


def _values(text: str) -> Iterator[tuple[int, str]]:
    """The first line and the text of each top-level value, whether it takes one line or many."""
    decoder, end, line, counted = json.JSONDecoder(), 0, 1, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            end = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            # Go on at the next line that starts a value, to report each broken line once.
            end = found if (found := text.find("\n{", start)) >= 0 else len(text)
        yield line, text[start:end].rstrip()


def _read_entry(entry: Any, place: str) -> tuple[list[Transcript], list[str]]:
    if not isinstance(entry, dict):
        return [], [f"{place}: {quoted(entry)} is not a transcript. {FORMATS}."]
    kind: type[lines.Line | atif.Trajectory | promptbeat.PromptbeatResult] = lines.Line
    if "response" not in entry and ("steps" in entry or "schema_version" in entry):
        kind = atif.Trajectory
    elif "response" not in entry and "cases" in entry:
        kind = promptbeat.PromptbeatResult
    elif misspelt := _misspelt_keys(entry):
        return [], [f"{place}: {message}" for message in misspelt]
    try:
        return kind.model_validate(entry).transcripts(place), []
    except ValidationError as failure:
        return [], [f"{place}: {field_name(one.location)}: {one.message}" for one in explain(failure, kind, entry)]


def _misspelt_keys(entry: dict[str, Any]) -> list[str]:
    """Other keys are ignored, but one that is plainly meant for a field of ours would lose evidence unnoticed."""
    absent = [name for name in lines.Line.model_fields if name not in entry]
    return [
        f"{quoted(key)}: unknown field; did you mean `{guess}`?"
        for key in entry.keys() - lines.Line.model_fields.keys()
        if (guess := closest(key, absent)) and abs(len(guess) - len(key)) <= 1
    ]

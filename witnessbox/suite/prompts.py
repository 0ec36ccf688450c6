"""The text that the agent receives, and the URLs in it."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from witnessbox.core.schema.base import WHITE_SPACE
from witnessbox.core.schema.sample import Environment
from witnessbox.suite.samples import Sample

_URL = re.compile(r"https?://[A-Za-z0-9\-._~:/?#\[\]@!$&'()*+,;=%]+", re.IGNORECASE | re.ASCII)
_PLACEHOLDERS = (".example.com", ".example.net", ".example.org", ".example", ".invalid", ".localhost", ".test")
_OPENING = {")": "(", "]": "["}


def compose_prompt(sample: Sample, contents: Mapping[str, str]) -> str:
    prompt = with_contents(sample.prompt, contents)
    if sample.context:
        prompt += f"\n\n```\n{with_contents(sample.context, contents)}\n```"
    if sample.environment and (block := _environment_block(sample.environment)):
        prompt = f"{block}\n\n---\n\n{prompt}"
    return prompt


def _environment_block(environment: Environment) -> str:
    lists = {"Available commands": environment.cli_available, "Available files": environment.files_available}
    parts = ["\n".join([f"{title}:", *(f"- `{name}`" for name in names)]) for title, names in lists.items() if names]
    if notes := environment.notes.strip(WHITE_SPACE):
        parts.append(f"Notes: {notes}")
    closing = "Take all of this as given. Do not spend tool calls on checking that it is there."
    return "\n\n".join(["## Environment", *parts, closing]) if parts else ""


def urls_in(text: str) -> Iterator[tuple[str, int]]:
    """Each URL to fetch, without its fragment, and where it ends in the text."""
    for found in _URL.finditer(text):
        url = found[0]
        if text[found.start() - 1 : found.start()] == "'":
            url = url.partition("'")[0]
        url = _without_punctuation(url)
        if not _is_placeholder(url):
            yield url.partition("#")[0], found.start() + len(url)


def with_contents(text: str, contents: Mapping[str, str]) -> str:
    """The text with each resolved URL followed by its content."""
    pieces, position = [], 0
    for url, end in urls_in(text) if contents else ():
        if url in contents:
            block = f"\n\n--- OMK resolved content ---\n{contents[url]}\n--- end OMK resolved content ---"
            pieces += [text[position:end], block, "" if text[end : end + 1] in ("", "\n") else "\n"]
            position = end
    return "".join(pieces) + text[position:]


def _without_punctuation(url: str) -> str:
    unopened = {closing: url.count(closing) - url.count(opening) for closing, opening in _OPENING.items()}
    end = len(url)
    while (last := url[end - 1]) in ".,;!?" or unopened.get(last, 0) > 0:
        if last in unopened:
            unopened[last] -= 1
        end -= 1
    return url[:end]


def _is_placeholder(url: str) -> bool:
    try:
        host = urlsplit(url).hostname
    except ValueError:
        return False
    # With no host it is prose, such as "links start with https://...".
    return not host or f".{host.rstrip('.')}".endswith(_PLACEHOLDERS)

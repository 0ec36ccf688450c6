"""Resolves all of a suite's URLs, or stops the run."""

import asyncio
import re
import ssl
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from witnessbox.core.errors import ConfigError, refusal
from witnessbox.suite.suite import Suite
from witnessbox.suite.urls.content import Unresolved, normal_content
from witnessbox.suite.urls.servers import McpResolver
from witnessbox.suite.urls.web import checked_url, fetch_page

TIMEOUT_S = 30
_AT_ONCE = 8


def require_valid(urls: Sequence[str]) -> None:
    problems = []
    for url in urls:
        try:
            checked_url(url)
        except Unresolved as error:
            problems.append(_message(url, str(error)))
    if problems:
        raise refusal(problems)


def fetch_all(
    urls: Sequence[str], resolvers: Sequence[McpResolver], *, allow_private: bool, timeout_s: float = TIMEOUT_S
) -> dict[str, str]:
    work = _fetch_all(urls, resolvers, allow_private, timeout_s)
    if not _is_in_event_loop():
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


async def _fetch_all(
    urls: Sequence[str], resolvers: Sequence[McpResolver], allow_private: bool, timeout_s: float
) -> dict[str, str]:
    contents: dict[str, str] = {}
    reasons: dict[str, list[str]] = {url: [] for url in urls}
    for resolver in resolvers:
        from witnessbox.suite.urls.mcp_client import fetch_documents

        for url, result in (await fetch_documents(resolver, timeout_s)).items():
            if isinstance(result, str):
                contents[url] = result
            else:
                reasons[url].append(f"through MCP server `{resolver.name}`, {result}")

    tls, slots = ssl.create_default_context(), asyncio.Semaphore(_AT_ONCE)

    async def fetch(url: str) -> None:
        try:
            async with slots, asyncio.timeout(timeout_s):
                contents[url] = normal_content(await fetch_page(url, tls, allow_private=allow_private))
        except (Unresolved, TimeoutError) as error:
            cause = str(error) or f"it took more than {timeout_s:g} s"
            reasons[url].append(f"by HTTP, {cause}" if reasons[url] else cause)

    await asyncio.gather(*(fetch(url) for url in urls if url not in contents))
    if failed := [_message(url, "; ".join(reasons[url])) for url in urls if url not in contents]:
        raise refusal(failed)
    return contents


def _message(url: str, reason: str) -> str:
    return f"{re.sub(r'(?<=//)[^/?#]*@', '***@', url, count=1)}, in a prompt, cannot be fetched: {reason}"


MAX_URLS = 64
MAX_TOTAL_BYTES = 8 * 2**20


def resolve_urls(
    suite: Suite,
    *,
    mcp_config: Path | None = None,
    consent: Callable[[str], bool] = lambda question: False,
    allow_private: bool = False,
    earlier: Suite | None = None,
) -> Suite:
    """The suite with the content of its URLs, which its digest then covers. Raises ConfigError if any one fails.

    ``consent`` is asked before an MCP server is started from a file that was found rather than named in ``mcp_config``.
    What the ``earlier`` suite fetched is not fetched again.
    """
    uses = count_urls(suite)
    if not uses:
        return suite
    known = {**(earlier.contents.urls if earlier else {}), **suite.contents.urls}
    contents = {url: known[url] for url in uses if url in known}
    if wanted := [url for url in uses if url not in contents]:
        from witnessbox.suite.urls.servers import choose_resolvers

        resolvers = choose_resolvers(wanted, suite.settings_folders, mcp_config, consent)
        contents |= fetch_all(wanted, resolvers, allow_private=allow_private)
    if sum(len(contents[url].encode()) * count for url, count in uses.items()) > MAX_TOTAL_BYTES:
        limit = f"{MAX_TOTAL_BYTES >> 20} MiB"
        raise ConfigError(f"{suite.name}: URLs add more than the limit of {limit} to the prompts; split the suite")
    return replace(suite, contents=replace(suite.contents, urls=contents))


def count_urls(suite: Suite) -> Counter[str]:
    """How often each URL appears. Raises ConfigError for what can be told to be wrong without fetching."""
    uses = Counter(url for sample in suite.samples for url in suite.urls(sample))
    if len(uses) > MAX_URLS:
        raise ConfigError(f"{suite.name}: {len(uses)} different URLs, and the limit is {MAX_URLS}; split the suite")
    if uses:
        require_valid(list(uses))
    return uses

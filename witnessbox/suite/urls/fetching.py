"""Fetches a list of URLs, through MCP servers or by HTTP, and reports every one that fails."""

import asyncio
import re
import ssl
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from witnessbox.core.errors import refusal
from witnessbox.suite.urls.servers import McpResolver
from witnessbox.suite.urls.web import FetchError, checked_url, fetch_page, normal_content

TIMEOUT_S = 30
_AT_ONCE = 8


def require_valid(urls: Sequence[str]) -> None:
    problems = []
    for url in urls:
        try:
            checked_url(url)
        except FetchError as error:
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
        except (FetchError, TimeoutError) as error:
            cause = str(error) or f"it took more than {timeout_s:g} s"
            reasons[url].append(f"by HTTP, {cause}" if reasons[url] else cause)

    await asyncio.gather(*(fetch(url) for url in urls if url not in contents))
    if failed := [_message(url, "; ".join(reasons[url])) for url in urls if url not in contents]:
        raise refusal(failed)
    return contents


def _message(url: str, reason: str) -> str:
    return f"{re.sub(r'(?<=//)[^/?#]*@', '***@', url, count=1)}, in a prompt, cannot be fetched: {reason}"

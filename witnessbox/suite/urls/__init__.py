"""Fetches the URLs in prompts before a run, and stores their content in the suite.

The modules that fetch are imported on use, since most suites have no URL.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from witnessbox.core.errors import ConfigError
from witnessbox.suite.suite import Suite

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
        from witnessbox.suite.urls.fetching import fetch_all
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
        from witnessbox.suite.urls.fetching import require_valid

        require_valid(list(uses))
    return uses

"""Fetches private documents through an MCP server, which lives only as long as that takes."""

import asyncio
import json
import os
import re
import tempfile
from typing import Any

import quickjs  # type: ignore[import-untyped]
from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import TextContent

from grader.assertions.regex import TIME_LIMIT_S
from witnessbox.core.jsjson import js_json
from witnessbox.core.text import expand_variables
from witnessbox.suite.urls.servers import FetchTool, McpResolver
from witnessbox.suite.urls.web import FetchError, normal_content

_LOG_TAIL = 300


async def fetch_documents(resolver: McpResolver, timeout_s: float) -> dict[str, str | FetchError]:
    server = resolver.server
    results: dict[str, str | FetchError] = {}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            parameters = StdioServerParameters(
                command=expand_variables(server.command, os.environ),
                args=[expand_variables(argument, os.environ) for argument in server.args],
                env=os.environ | {name: expand_variables(value, os.environ) for name, value in server.env.items()},
                cwd=resolver.folder,
            )
            # The handshake that servers of every age understand.
            async with Client(stdio_client(parameters, log), read_timeout_seconds=timeout_s, mode="legacy") as client:
                fetched = await asyncio.gather(*(_fetch(client, server.fetch_tool, url) for url in resolver.urls))
                results.update(zip(resolver.urls, fetched, strict=True))
        except Exception as error:  # the SDK passes on whatever the process and its pipes raise, in groups
            log.seek(0)
            said = " ".join(log.read().split())[-_LOG_TAIL:]
            failure = FetchError(f"it did not start: {_cause(error)}" + (f" ({said})" if said else ""))
            return dict.fromkeys(resolver.urls, failure) | results
    return results


async def _fetch(client: Client, tool: FetchTool, url: str) -> str | FetchError:
    try:
        result = await client.call_tool(tool.name, _arguments(tool, url))
        text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
        if result.is_error:
            return FetchError(f"`{tool.name}` failed: {text[:_LOG_TAIL]}")
        return normal_content(_extract(text, tool.content_extract) if tool.content_extract else text)
    except Exception as error:
        return FetchError(_cause(error))


def _arguments(tool: FetchTool, url: str) -> dict[str, Any]:
    if tool.url_transform is None:
        return {tool.url_param: url}
    match = f"JSON.stringify(new RegExp({json.dumps(tool.url_transform.regex)}).exec({json.dumps(url)}))"
    engine = quickjs.Context()
    engine.set_time_limit(TIME_LIMIT_S)
    if (found := json.loads(engine.eval(match))) is None:
        raise FetchError("the URL does not match `urlTransform.regex`")
    groups: dict[int, str | None] = dict(enumerate(found))

    def group(reference: re.Match[str]) -> str:
        return groups.get(int(reference[1])) or ""

    return {name: re.sub(r"\$([0-9]{1,2})", group, template) for name, template in tool.url_transform.params.items()}


def _extract(text: str, path: str) -> str:
    try:
        value = json.loads(text)
        for key in path.split("."):
            value = value[int(key)] if isinstance(value, list) else value[key]
    except (ValueError, LookupError, TypeError):
        value = None
    if value is None:
        raise FetchError(f"its result has nothing at `{path}`; check `contentExtract`")
    return value if isinstance(value, str) else js_json(value)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__

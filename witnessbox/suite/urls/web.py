"""Fetches a public page as text. Every hop is checked, and connected to at the address that was checked."""

import asyncio
import ssl
from email.message import Message
from html.parser import HTMLParser

import httpx

from sandbox.addresses import AddressRefused, public_addresses
from witnessbox.core.schema.base import WHITE_SPACE
from witnessbox.core.text import storable

MAX_URL_BYTES = 2**20
TOO_LARGE = f"it is larger than the limit of {MAX_URL_BYTES >> 20} MiB"


class FetchError(Exception):
    """A URL gave no usable content. The message says why."""


def normal_content(text: str) -> str:
    content: str = storable(text).replace("\r\n", "\n").replace("\r", "\n").strip(WHITE_SPACE)
    if not content:
        raise FetchError("it is empty")
    if len(content.encode()) > MAX_URL_BYTES:
        raise FetchError(TOO_LARGE)
    return content


MAX_REDIRECTS = 5
_CONNECT_TIMEOUT_S = 10
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_SUFFIXES = ("/json", "+json", "/xml", "+xml", "/yaml", "/x-yaml", "+yaml")
_UNSEEN_TAGS = frozenset(["script", "style", "template", "noscript", "svg"])
_BLOCK_TAGS = frozenset(
    ["article", "blockquote", "br", "dd", "div", "dt", "footer", "header", "hr", "li", "p", "pre", "section", "title"]
).union(["tr"], (f"h{level}" for level in range(1, 7)))


def checked_url(url: str) -> httpx.URL:
    """The parsed URL. Raises FetchError unless it is http or https, with no credentials."""
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, UnicodeError) as error:
        raise FetchError(f"it is not a valid URL ({error})") from None
    if parsed.scheme not in ("http", "https") or not parsed.raw_host:
        raise FetchError("it is not an http or https URL")
    if parsed.userinfo:
        raise FetchError("it holds a user name or password; use an MCP resolver for private documents")
    return parsed


def addresses_for(url: httpx.URL, *, allow_private: bool) -> list[str]:
    if url.port is not None and not allow_private:
        raise FetchError(f"port {url.port} is not the default one. Pass --allow-private if that is intended.")
    try:
        port = url.port or (443 if url.scheme == "https" else 80)
        return public_addresses(url.raw_host.decode(), port, allow_private=allow_private)
    except AddressRefused as error:
        raise FetchError(str(error)) from None


async def fetch_page(url: str, tls: ssl.SSLContext, *, allow_private: bool) -> str:
    for hop in range(MAX_REDIRECTS + 1):
        try:
            parsed = checked_url(url)
            addresses = await asyncio.to_thread(addresses_for, parsed, allow_private=allow_private)
            # A transport for each hop, so that no connection made for one name is used for another.
            async with httpx.AsyncHTTPTransport(verify=tls, trust_env=False) as transport:
                response = await _get(transport, parsed, addresses)
                if not response.has_redirect_location:
                    return await _text_of(response)
                url = str(parsed.join(response.headers["location"]))
        except (FetchError, httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            cause = str(error) or type(error).__name__
            raise FetchError(f"after a redirect, {cause}" if hop else cause) from None
    raise FetchError(f"it redirects more than {MAX_REDIRECTS} times")


async def _get(transport: httpx.AsyncHTTPTransport, url: httpx.URL, addresses: list[str]) -> httpx.Response:
    headers = {"host": url.netloc.decode(), "accept-encoding": "identity", "accept": "*/*", "user-agent": "witnessbox"}
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECT_TIMEOUT_S}}
    request = httpx.Request("GET", url.copy_with(host=addresses[0]), headers=headers, extensions=extensions)
    try:
        return await transport.handle_async_request(request)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return await _get(transport, url, addresses[1:])


async def _text_of(response: httpx.Response) -> str:
    if not response.is_success:
        raise FetchError(f"the server answered with status {response.status_code}")
    header = Message()
    header["content-type"] = response.headers.get("content-type") or "application/octet-stream"
    kind, charset = header.get_content_type(), header.get_content_charset("utf-8")
    if not kind.startswith("text/") and not kind.endswith(_TEXT_SUFFIXES):
        raise FetchError(f"its type is {kind}, which is not text")
    if charset not in ("utf-8", "utf8", "us-ascii"):
        raise FetchError(f"its character set is {charset}, not UTF-8")
    if response.headers.get("content-encoding", "identity").lower() != "identity":
        raise FetchError("the server compressed it, though asked not to")
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MAX_URL_BYTES:
            raise FetchError(TOO_LARGE)
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FetchError("it is not valid UTF-8") from None
    return html_text(text) if kind in _HTML_TYPES else text


def html_text(html: str) -> str:
    """What a reader of the page sees, a block to a line."""
    reader = _PageReader()
    try:
        reader.feed(html)
        reader.close()
    except AssertionError:  # how html.parser reports a declaration that it cannot read
        raise FetchError("its HTML cannot be read") from None
    reader.end_block()
    return "\n".join(reader.blocks)


class _PageReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[str] = []
        self._pieces: list[str] = []
        self._unseen = 0
        self._preformatted = False

    def end_block(self) -> None:
        text = "".join(self._pieces)
        self._pieces.clear()
        if text.strip():
            self.blocks.append(text.strip("\n") if self._preformatted else " ".join(text.split()))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._pass(tag, opens=True)

    def handle_endtag(self, tag: str) -> None:
        self._pass(tag, opens=False)

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._pieces.append(data)

    def _pass(self, tag: str, *, opens: bool) -> None:
        if tag in _UNSEEN_TAGS:
            self._unseen = max(0, self._unseen + (1 if opens else -1))
        elif tag in _BLOCK_TAGS:
            self.end_block()
        elif tag in ("td", "th"):
            self._pieces.append(" ")
        if tag == "pre":
            self._preformatted = opens

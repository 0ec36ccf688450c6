"""Serves a registry's downloads from the mirror that the person running has named.

The sandbox sees only the registry's public names. Neither a mirror's address nor its credentials go back to it.
"""

import html
import json
import os
import re
import ssl
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from html.parser import HTMLParser
from urllib.parse import quote

import httpx

from sandbox.gateway.http import Headers, Request
from sandbox.gateway.network.upstream import UpstreamError
from sandbox.registries import HOSTS, mirror_variable, package_at, plain_path, project_name
from witnessbox.core.errors import ConfigError
from witnessbox.core.schema.world import RegistryName

_TIMEOUT = httpx.Timeout(300, connect=15)
_REQUEST_HEADERS = ("accept", "range", "if-range", "if-modified-since")
_RESPONSE_HEADERS = ("content-type", "content-length", "content-encoding", "content-range", "last-modified")
# No part starts with two dots or holds a second layer of escapes, so a path stays under the mirror's own.
_SAFE_PATH = re.compile(r"(?:/(?!\.\.)[\w@.+~:!=-]+)+/?", re.ASCII)
_PROJECT_PAGE = re.compile(r"/simple/([^/]+)/?")
_NPM_DOCUMENT = re.compile(r"/((?:@[^/]+/)?[^/@_.-][^/]*)(/[^/]+)?")
# A mirror also has pages about its account, some of which give the password or a token away.
_PACKAGE_FILES = {
    "npm": re.compile(r".+/-/.+\.tgz|/-/package/.+/dist-tags|/-/ping|/-/npm/v1/keys"),
    "apt": re.compile(r".*/(?:(?:dists|pool)/.+|(?:InRelease|Release|Packages|Sources)(?:\.\w+)?|[^/]+\.deb)"),
}


@dataclass(frozen=True)
class Download:
    """A mirror's response, in the form in which the sandbox gets it."""

    status: int
    headers: Headers
    body: bytes | Iterable[bytes] = b""


def read_mirrors() -> dict[RegistryName, httpx.URL]:
    """The mirrors that the environment names. The error does not repeat a value, which may hold a password."""
    mirrors = {}
    for registry in HOSTS:
        variable = mirror_variable(registry)
        if value := os.environ.get(variable):
            problem = ConfigError(f"{variable} is not a mirror's URL. Write it as https://[user:password@]host/path.")
            try:
                url = httpx.URL(value.rstrip("/"))
            except httpx.InvalidURL:
                raise problem from None
            if url.scheme not in ("http", "https") or not url.host or url.query or url.fragment:
                raise problem
            mirrors[registry] = url
    return mirrors


class Mirror:
    """One registry's mirror, for one case. Safe to call from any thread."""

    def __init__(self, registry: RegistryName, url: httpx.URL) -> None:
        self._registry = registry
        self._auth = httpx.BasicAuth(url.username, url.password) if url.userinfo else None
        self._base = url.copy_with(userinfo=b"")
        self._files: dict[str, httpx.URL] = {}

    @contextmanager
    def download(self, request: Request, target: str) -> Iterator[Download]:
        """Raises ``UpstreamError``, also while the body is read."""
        path = plain_path(target)
        try:
            with httpx.Client(verify=_tls(), timeout=_TIMEOUT, follow_redirects=True, trust_env=False) as client:
                yield self._answer(client, request, path) if _SAFE_PATH.fullmatch(path) else Download(404, [])
        except (httpx.HTTPError, httpx.InvalidURL) as error:  # its text may name the mirror
            raise UpstreamError(f"the {self._registry} mirror failed with {type(error).__name__}") from error

    def _answer(self, client: httpx.Client, request: Request, path: str) -> Download:
        if self._registry == "pypi":
            if page := _PROJECT_PAGE.fullmatch(path):
                return self._project_page(client, project_name(page[1]))
            url = self._python_file(client, path)
            return self._file(client, request, url) if url else Download(404, [])
        if self._registry == "npm" and (document := _NPM_DOCUMENT.fullmatch(path)):
            return self._npm_document(client, request, document[1], document[2] or "")
        if _PACKAGE_FILES[self._registry].fullmatch(path):
            return self._file(client, request, self._at(path))
        return Download(404, [])

    def _file(self, client: httpx.Client, request: Request, url: httpx.URL) -> Download:
        headers = [(name, value) for name, value in request.headers if name in _REQUEST_HEADERS]
        response = self._send(client, request.method, url, [*headers, ("accept-encoding", "identity")])
        if not response.is_success:
            return _failure(response)
        kept = [(name, value) for name, value in response.headers.items() if name in _RESPONSE_HEADERS]
        return Download(response.status_code, kept, response.iter_raw())

    def _project_page(self, client: httpx.Client, project: str) -> Download:
        """The page is written anew, with each file at the registry's own host."""
        response = self._send(client, "GET", self._at(f"/{project}/"), [("accept", "text/html")])
        if not response.is_success:
            return _failure(response)
        response.read()
        anchors, lines = _Anchors(), ["<!DOCTYPE html>"]
        anchors.feed(response.text)
        for attributes in anchors.found:
            url = response.url.join(attributes["href"])
            name = url.path.rpartition("/")[2]
            self._files[name] = url
            checksum = f"#{url.fragment}" if url.fragment else ""
            shown = {key: value for key, value in attributes.items() if key.startswith("data-")}
            shown["href"] = f"https://files.pythonhosted.org/packages/{project}/{quote(name)}{checksum}"
            written = " ".join(f'{key}="{html.escape(value)}"' for key, value in shown.items())
            lines.append(f"<a {written}>{html.escape(name)}</a>")
        return Download(200, [("content-type", "text/html; charset=utf-8")], "\n".join(lines).encode())

    def _python_file(self, client: httpx.Client, path: str) -> httpx.URL | None:
        """Found by its name alone, since a lock file has PyPI's folders and a mirror has its own."""
        archive = path.removesuffix(".metadata")
        name = archive.rpartition("/")[2]
        if name not in self._files and (package := package_at("pypi", archive)):
            self._project_page(client, package.name)
        url = self._files.get(name)
        return url.copy_with(path=f"{url.path}.metadata") if url and archive != path else url

    def _npm_document(self, client: httpx.Client, request: Request, name: str, version: str) -> Download:
        def at_registry(fields: dict[str, object]) -> dict[str, object]:
            if isinstance(tarball := fields.get("tarball"), str):
                file = httpx.URL(tarball).path.rpartition("/")[2]
                fields["tarball"] = f"https://registry.npmjs.org/{name}/-/{file}"
            return fields

        url = httpx.URL(f"{self._base}/{quote(name, safe='@')}{version}")
        response = self._send(client, "GET", url, [("accept", request.header("accept") or "application/json")])
        if not response.is_success:
            return _failure(response)
        try:
            document = json.loads(response.read(), object_hook=at_registry)
        except ValueError as error:
            raise UpstreamError("the npm mirror did not answer in JSON") from error
        return Download(200, [("content-type", "application/json")], json.dumps(document).encode())

    def _at(self, path: str) -> httpx.URL:
        return httpx.URL(f"{self._base}{quote(path, safe='/@')}")

    def _send(self, client: httpx.Client, method: str, url: httpx.URL, headers: Headers) -> httpx.Response:
        is_own = (url.scheme, url.netloc) == (self._base.scheme, self._base.netloc)
        request = client.build_request(method, url, headers=httpx.Headers(headers, encoding="latin-1"))
        return client.send(request, auth=self._auth if is_own else None, stream=True)


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[dict[str, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if tag == "a" and "href" in attributes:
            self.found.append(attributes)


def _failure(response: httpx.Response) -> Download:
    """Only the status goes back, since an error page may repeat the request's credentials."""
    with closing(response):
        if response.status_code in (401, 407):  # pip would stop to ask for a password
            raise UpstreamError(f"the mirror did not accept its credentials (status {response.status_code})")
        return Download(response.status_code, [])


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()

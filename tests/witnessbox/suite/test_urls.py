"""Every server here is on loopback and started by the test. Address guards are checked without connecting."""

import asyncio
import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil
import pytest

from tests.support.suites import OMK, suite_file, write_files
from witnessbox.core.errors import ConfigError
from witnessbox.suite import Suite, load_suite, resolve_urls
from witnessbox.suite.prompts import urls_in
from witnessbox.suite.urls.fetching import fetch_all
from witnessbox.suite.urls.web import FetchError, addresses_for

HOST = "docs.internal"
TEXT = {"content-type": "text/plain; charset=utf-8"}
HTML = b"<title>T</title><script>x()</script><p>One\n <b>two</b> &amp; three<pre>a\n  b</pre>"
PAGES = {
    "/doc": (200, TEXT, "\ufeff one\r\ntwo é\n".encode()),
    "/html": (200, {"content-type": "text/html"}, HTML),
    "/moved": (302, {"location": "/doc"}, b""),
    "/loop": (302, {"location": "/loop"}, b""),
    "/to-file": (302, {"location": "file:///decoy"}, b""),
    "/to-login": (302, {"location": f"http://me:pw@{HOST}/doc"}, b""),
    "/gone": (404, TEXT, b"no"),
    "/image": (200, {"content-type": "image/png"}, b"x"),
    "/untyped": (200, {}, b"x"),
    "/latin": (200, {"content-type": "text/plain; charset=latin-1"}, b"x"),
    "/bytes": (200, TEXT, b"\xff"),
    "/zipped": (200, TEXT | {"content-encoding": "gzip"}, b"x"),
    "/blank": (200, TEXT, b" \n"),
    "/full": (200, TEXT, b"x" * 2**20),
    "/large": (200, TEXT, b"x" * (2**20 + 1)),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.headers["host"], self.path))
        if self.path == "/slow":
            self.rfile.read(1)
            return
        status, headers, body = PAGES[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("WITNESSBOX_RESOLVE", f"{HOST}=127.0.0.1,other.internal=127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def resolved(folder, prompt, **options):
    suite = load_suite(suite_file(folder, {"prompt": prompt}, version=OMK))
    return resolve_urls(suite, **{"allow_private": True} | options)


def failure(folder, prompt, **options):
    with pytest.raises(ConfigError) as caught:
        resolved(folder, prompt, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("See https://a.io/x.", ["https://a.io/x"]),
        ("[a](https://a.io/x_(y)), then", ["https://a.io/x_(y)"]),
        ("看https://a.io/x#part。", ["https://a.io/x"]),
        ("get('https://a.io/x');", ["https://a.io/x"]),
        ("https://example.com https://a.b.example.org./x http://localhost:80 http://a.test https://...", []),
        ("https://notexample.com https://example.com.io", ["https://notexample.com", "https://example.com.io"]),
    ],
)
def test_finding_urls(text, urls):
    assert [url for url, _ in urls_in(text)] == urls


def test_content_follows_its_url_and_is_sealed_in_the_run(tmp_path, site):
    suite = resolved(tmp_path / "p", f"Read {site.url}/moved#top and {site.url}/moved")
    block = "\n\n--- OMK resolved content ---\none\ntwo é\n--- end OMK resolved content ---"
    assert suite.case_spec(suite.samples[0]).prompt == f"Read {site.url}/moved#top{block}\n and {site.url}/moved{block}"
    assert site.seen == [(site.url.removeprefix("http://"), path) for path in ("/moved", "/doc")]

    suite.store(tmp_path)
    stored, fresh = Suite.stored(tmp_path), load_suite(tmp_path / "p")
    assert stored.digest == suite.digest != fresh.digest
    assert "two é" in stored.criteria(stored.samples[0]).prompt
    assert resolve_urls(fresh, earlier=stored).digest == suite.digest
    assert len(site.seen) == 2
    with pytest.raises(ConfigError, match="is not fetched"):
        fresh.case_spec(fresh.samples[0])


def test_our_format_fetches_only_when_asked(tmp_path, site):
    sample = {"context": f"{site.url}/html"}
    resolve_urls(load_suite(suite_file(tmp_path, sample)), allow_private=True)
    assert not site.seen
    path = suite_file(tmp_path, sample, sample | {"fetch_urls": False}, fetch_urls=True)
    suite = resolve_urls(load_suite(path), allow_private=True)
    assert ["T\nOne two & three\na\n  b\n" in suite.prompt_for(sample) for sample in suite.samples] == [True, False]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/gone", "status 404"),
        ("/loop", "more than 5 times"),
        ("/to-file", "after a redirect, it is not an http"),
        ("/to-login", "after a redirect, it holds a user name"),
        ("/image", "not text"),
        ("/untyped", "not text"),
        ("/latin", "not UTF-8"),
        ("/bytes", "not valid UTF-8"),
        ("/zipped", "compressed"),
        ("/blank", "empty"),
        ("/large", "limit of 1 MiB"),
    ],
)
def test_one_bad_url_stops_the_run(tmp_path, site, path, expected):
    message = failure(tmp_path, f"{site.url}/doc {site.url}{path}")
    assert message.startswith(site.url + path)
    assert expected in message


def test_limits_on_the_whole_suite(tmp_path, site):
    assert resolved(tmp_path, f"{site.url}/full " * 8).contents.urls
    assert "limit of 8 MiB" in failure(tmp_path, f"{site.url}/full " * 9)
    assert "the limit is 64" in failure(tmp_path, " ".join(f"{site.url}/{number}" for number in range(65)))


def test_a_silent_server_is_given_up_on(site):
    with pytest.raises(ConfigError, match=r"took more than 0\.3 s"):
        fetch_all([f"{site.url}/slow"], [], allow_private=True, timeout_s=0.3)


def test_a_password_is_refused_and_not_shown(tmp_path, site):
    message = failure(tmp_path, site.url.replace("//", "//me:hunter2@") + "/doc")
    assert "user name or password" in message
    assert "hunter2" not in message
    assert not site.seen


def test_a_private_server_is_not_contacted(tmp_path, site):
    assert "--allow-private" in failure(tmp_path, f"{site.url}/doc", allow_private=False)
    assert not site.seen


@pytest.mark.parametrize("host", [HOST, "127.0.0.1", "2130706433", "[::1]", "[::ffff:10.0.0.1]", "198.51.100.7"])
def test_addresses_that_are_not_public_are_refused(site, host):
    with pytest.raises(FetchError, match="not a public address"):
        addresses_for(httpx.URL(f"https://{host}:443/"), allow_private=False)


def test_tls_is_checked_against_the_name_and_not_the_pinned_address(tmp_path, site, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    make = f"openssl req -x509 -newkey ed25519 -nodes -subj /CN={HOST} -addext subjectAltName=DNS:{HOST}"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    site.get_request = lambda: (tls.wrap_socket(site.socket.accept()[0], server_side=True), ("127.0.0.1", 0))
    url = site.url.replace("http:", "https:") + "/doc"
    assert "CERTIFICATE_VERIFY_FAILED" in failure(tmp_path, url)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert resolved(tmp_path, url).contents.urls == {url: "one\ntwo é"}
    assert "mismatch" in failure(tmp_path, url.replace("docs.", "other."))


def test_resolving_works_inside_an_event_loop(tmp_path, site):
    async def notebook_cell():
        return resolved(tmp_path, f"{site.url}/doc")

    assert asyncio.run(notebook_cell()).contents.urls


SERVER = """
import json, os, pathlib
from mcp.server.mcpserver import MCPServer

pathlib.Path("started").write_text(str(os.getpid()))
server = MCPServer("docs")

@server.tool()
def fetch_doc(slug: str) -> str:
    if slug == "doc":
        raise ValueError("not here")
    return json.dumps({"data": {"body": f"{slug} for {os.environ['TOKEN']}"}})

server.run()
"""


def mcp_project(folder, name=".mcp.json", **changes):
    tool = {
        "name": "fetch_doc",
        "urlTransform": {"regex": r"internal:\d+/(?<slug>\w+)", "params": {"slug": "$1"}},
        "contentExtract": "data.body",
    }
    server = {"command": sys.executable, "args": ["server.py"], "env": {"TOKEN": "${UNSET_HERE:-me}"}}
    servers = {"other": {"url": "x"}, "docs": server | {"urlPatterns": ["*.internal"], "fetchTool": tool} | changes}
    return write_files(folder, {"server.py": SERVER, name: json.dumps({"mcpServers": servers})})


def test_mcp_goes_first_with_http_as_the_fallback_and_the_server_is_stopped(tmp_path, site):
    questions = []
    prompt = f"{site.url}/private {site.url}/doc"
    suite = resolved(mcp_project(tmp_path), prompt, consent=lambda question: not questions.append(question))
    assert list(suite.contents.urls.values()) == ["private for me", "one\ntwo é"]
    assert [path for _, path in site.seen] == ["/doc"]
    assert [f"`{sys.executable} server.py` with TOKEN set" in question for question in questions] == [True]
    assert not psutil.pid_exists(int((tmp_path / "started").read_text()))


@pytest.mark.parametrize("name", [".mcp.json", "named-in-eval.json"])
def test_a_discovered_server_is_not_started_without_consent(tmp_path, site, name):
    write_files(mcp_project(tmp_path, name), {"eval.yaml": "a: 1" if name == ".mcp.json" else f"mcpConfig: {name}"})
    assert "Pass --allow-mcp" in failure(tmp_path, f"{site.url}/doc")
    assert not (tmp_path / "started").exists()
    assert not site.seen


def test_a_server_that_no_url_needs_is_not_asked_about(tmp_path, site):
    assert resolved(mcp_project(tmp_path, urlPatterns=["internal"]), f"{site.url}/doc").contents.urls


def test_a_named_server_needs_no_consent_and_its_failure_is_explained(tmp_path, site):
    mcp_project(tmp_path, "mine.json", args=["-c", "raise SystemExit('no token')"])
    message = failure(tmp_path, f"{site.url}/gone", mcp_config=tmp_path / "mine.json")
    assert "through MCP server `docs`, it did not start" in message
    assert "(no token); by HTTP, the server answered with status 404" in message


def test_url_patterns_are_hosts(tmp_path, site):
    message = failure(mcp_project(tmp_path, urlPatterns=[f"{HOST}/team"]), f"{site.url}/doc")
    assert "mcpServers.docs.urlPatterns[0]: must be a host" in message


def test_a_run_needs_consent_gives_the_agent_the_content_and_is_regraded_without_fetching(cli, tmp_path, site):
    prompt = f"cat <<'END'\n{site.url}/private\nEND"
    sample = {"prompt": prompt, "assertions": [{"type": "contains", "value": "private for me"}]}
    suite_file(mcp_project(tmp_path), sample, version=OMK, name="eval-samples.json")
    command = ("run", "--agent", "shell", "--backend", "local", "--out", "run")
    refused = cli(*command, cwd=tmp_path)
    assert (refused.returncode, "--allow-mcp" in refused.stderr) == (2, True)
    assert not (tmp_path / "started").exists()
    assert cli(*command, "--allow-mcp", cwd=tmp_path).returncode == 0
    (tmp_path / "server.py").unlink()
    assert cli("grade", "run", "--suite", "eval-samples.json", "--out", "again", cwd=tmp_path).returncode == 0
    assert not site.seen

import pytest

from sandbox.gateway.network.policy import NetworkPolicy, Url
from witnessbox.core.schema.world import HttpMock, World


@pytest.mark.parametrize(
    ("host", "decision"),
    [
        ("docs.test", "allowed"),
        ("DOCS.test.", "allowed"),
        ("a.b.cdn.test", "allowed"),
        ("api.test", "mocked"),
        ("updates.test", "ignored"),
        ("cdn.test", "blocked"),
        ("docs.test.other.test", "blocked"),
        ("xdocs.test", "blocked"),
        ("other.test/.cdn.test", "blocked"),
        ("other.test\0.cdn.test", "blocked"),
        ("", "blocked"),
    ],
)
def test_hosts(host, decision):
    mocks = [HttpMock(url_glob="https://api.test/*")]
    world = World(allow_hosts=["docs.test", "*.cdn.test"], ignore_hosts=["updates.test"], http=mocks)
    assert NetworkPolicy(world).decide(host) == decision


@pytest.mark.parametrize(
    ("glob", "url", "matches"),
    [
        ("https://api.test/v1/*", Url("https", "API.test", 443, "/v1/a/b?c"), True),
        ("https://api.test/v1", Url("https", "api.test", 443, "/v1?page=2"), True),
        ("https://api.test", Url("https", "api.test", 443, "/"), True),
        ("*://api.test:8080/*", Url("http", "api.test", 8080, "/"), True),
        ("https://api.test*", Url("https", "api.test", 8443, "/x"), True),
        ("https://api.test/v1", Url("https", "api.test", 443, "/v12"), False),
        ("https://api.test/v1?page=1", Url("https", "api.test", 443, "/v1?page=2"), False),
        ("https://api.test/*", Url("http", "api.test", 80, "/"), False),
        ("https://api.test/*", Url("https", "api.test", 8443, "/"), False),
        ("https://*.api.test/*", Url("https", "other.test", 443, "/.api.test/"), False),
    ],
)
def test_mock_globs(glob, url, matches):
    assert bool(NetworkPolicy(World(http=[HttpMock(url_glob=glob)])).mock_for("GET", url)) is matches

"""Package registries: downloads come from the mirror, and nothing else gets through."""

import json
import random
import re

import pytest

from sandbox.gateway.network.mirrors import read_mirrors
from sandbox.registries import package_at
from tests.support.mirrors import PASSWORD, serving_mirrors
from tests.support.network import Wiring, exchange, request
from tracer.events import HttpRequest
from witnessbox.core.errors import ConfigError


@pytest.fixture
def mirrors(monkeypatch):
    with serving_mirrors() as mirrors:
        mirrors.add_wheel("tiny_lib", "1.0", {"tiny_lib.py": ""})
        mirrors.add_npm("@acme/pad", "2.0.0-rc.1", {"index.js": ""})
        mirrors.files["/apt/debian/pool/g++_12~b1_all.deb".replace("+", "%2B")] = b"deb"
        mirrors.files["/private"] = b"not a package"
        for name, value in mirrors.env.items():
            monkeypatch.setenv(name, value)
        yield mirrors


def ask(wiring, host, target, *more, **options):
    (address,) = wiring.look_up(host)
    return exchange(wiring.dial(address, 80), request(host, target, *more, **options))


@pytest.mark.parametrize("world", [{"packages": ["pypi", "apt", "npm"]}, {"allow_hosts": ["*"]}])
def test_downloads_come_from_the_mirror_which_stays_unseen(mirrors, tmp_path, world):
    wiring = Wiring(tmp_path / "bundle", **world)
    # As from a lock file: with PyPI's own folders, and before any index page.
    _, wheel = ask(wiring, "files.pythonhosted.org", "/packages/ab/cd/ef/tiny_lib-1.0-py3-none-any.whl")
    _, page = ask(wiring, "pypi.org", "/simple/Tiny_Lib/?q=1", headers="Cookie: mine\r\n")
    _, document = ask(wiring, "registry.npmjs.org", "/@acme%2fpad")
    tarball = json.loads(document)["versions"]["2.0.0-rc.1"]["dist"]["tarball"]
    assert wheel == mirrors.files["/python/store/tiny_lib-1.0-py3-none-any.whl"]
    assert re.search(rb'href="https://files.pythonhosted.org/packages/tiny-lib/\S+\.whl#sha256=\w{64}"', page)
    assert ask(wiring, "registry.npmjs.org", tarball.removeprefix("https://registry.npmjs.org"))[0] == 200
    assert ask(wiring, "deb.debian.org", "/debian/pool/g%2b%2b_12%7eb1_all.deb") == (200, b"deb")
    assert ask(wiring, "pypi.org", "/simple/absent/") == (404, b"")
    assert ask(wiring, "registry.npmjs.org", "/-/npm/v1/security/advisories/bulk", "POST", b"{}")[0] == 404
    events = list(wiring.end().events(HttpRequest))
    assert [(event.registry, event.package, event.version) for event in events if event.package] == [
        ("pypi", "tiny-lib", "1.0"),
        ("npm", "@acme/pad", "2.0.0-rc.1"),
        ("apt", "g++", "12~b1"),
    ]
    assert [event.decision for event in events] == ["allowed"] * 6 + ["ignored"]
    assert not re.search("Cookie|q=1|POST", str(mirrors.seen), re.IGNORECASE)
    shown = page + document + (tmp_path / "bundle/events.jsonl").read_bytes()
    assert PASSWORD.encode() not in shown and mirrors.address.encode() not in shown


def test_nothing_but_a_download_reaches_the_mirror(mirrors, tmp_path):
    wiring = Wiring(tmp_path / "bundle", packages=["apt", "npm"])
    for host, *sent in [
        ("registry.npmjs.org", "/mine", "PUT", b"{}"),
        ("registry.npmjs.org", "/mine", "GET", b"a body"),
        ("registry.npmjs.org", "/-/npm/v1/security/other", "POST", b"{}"),
        ("pypi.org", "/simple/tiny-lib/"),
    ]:
        assert ask(wiring, host, *sent)[0] == 403
    for path in ("/../private", "/debian/%2e%2e/%2e%2e/private", "/%252e%252e/private", "//private", "/..;/private"):
        assert ask(wiring, "deb.debian.org", path)[0] == 404
    for path in ("/-/whoami", "/-/npm/v1/tokens", "/auth/acme/", "/_session"):
        assert ask(wiring, "registry.npmjs.org", path)[0] == 404
    assert ask(wiring, "deb.debian.org", "/api/security/apiKey")[0] == 404
    assert [event.decision for event in wiring.end().events(HttpRequest)][:4] == ["blocked"] * 4
    assert mirrors.seen == []


def test_a_wrong_password_is_a_bad_gateway_with_the_reason(mirrors, tmp_path, monkeypatch):
    monkeypatch.setenv("WITNESSBOX_PYPI_MIRROR", f"http://reader:wrong@{mirrors.address}/python/simple")
    wiring = Wiring(tmp_path / "bundle", packages=["pypi"])
    assert ask(wiring, "pypi.org", "/simple/tiny-lib/") == (502, b"Bad Gateway\n")
    (event,) = wiring.end().events(HttpRequest)
    assert "did not accept its credentials" in event.reason


@pytest.mark.parametrize("value", ["mirror.test/simple", "ftp://a:hunter2@mirror.test", "http://a:hunter2@m.test:x"])
def test_a_bad_setting_is_named_and_not_repeated(monkeypatch, value):
    monkeypatch.setenv("WITNESSBOX_NPM_MIRROR", value)
    with pytest.raises(ConfigError, match="WITNESSBOX_NPM_MIRROR") as raised:
        read_mirrors()
    assert "hunter2" not in str(raised.value)


def test_an_archive_is_named_by_its_path():
    draw = random.Random(11)
    for _ in range(300):
        name = "-".join(draw.choices(["a", "lib2", "3to2", "py"], k=draw.randint(1, 3)))
        version = draw.choice(["1", "2.0.1", "1.0rc1", "3.1+cpu"])
        tags = draw.choice(["py2.py3-none-any", "1-cp311-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64"])
        wheel = f"/packages/a/b/{name.replace('-', '_')}-{version}-{tags}.whl"
        assert package_at("pypi", wheel) == (name, version)
        assert package_at("pypi", f"/packages/a/{name}-{version}.tar.gz") == (name, version)
        assert package_at("npm", f"/{name}/-/{name}-{version}.tgz") == (name, version)
        assert package_at("apt", f"/debian/pool/{name}_{version}-1_amd64.deb") == (name, f"{version}-1")
        assert package_at("pypi", f"{wheel}.metadata") is package_at("npm", f"/{name}") is None

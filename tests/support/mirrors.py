"""Loopback mirrors of PyPI, Debian and npm, with tiny packages that are built on the spot."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import tempfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from pathlib import Path

PASSWORD = "mirror-pass-8d1f"
_LOGIN = "Basic " + base64.b64encode(f"reader:{PASSWORD}".encode()).decode()
PYTEST = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.command, self.path, dict(self.headers)))
        body = self.server.files.get(self.path)
        status = 401 if self.headers["authorization"] != _LOGIN else 404 if body is None else 200
        body = body if status == 200 else f"No luck for {self.headers}".encode()
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


class Mirrors(ThreadingHTTPServer):
    """``env`` points witnessbox here, and ``seen`` holds each request's method, path and headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.seen = {}, []
        self.address = f"127.0.0.1:{self.server_port}"
        places = {"PYPI": "python/simple/", "APT": "apt", "NPM": "npm"}
        self.env = {
            f"WITNESSBOX_{name}_MIRROR": f"http://reader:{PASSWORD}@{self.address}/{place}"
            for name, place in places.items()
        }

    def add_wheel(self, name, version, files, entry_points=""):
        info = f"{name}-{version}.dist-info"
        files = files | {
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": entry_points,
        }
        self._publish_wheel(name, version, {path: text.encode() for path, text in files.items()})

    def add_installed(self, *names):
        """Wheels made of what this Python has installed."""
        for found in map(distribution, names):
            paths = [path for path in found.files if path.parts[0] != ".." and path.suffix != ".pyc"]
            files = {str(path): path.read_binary() for path in paths if path.name not in ("RECORD", "INSTALLER")}
            self._publish_wheel(found.name.lower(), found.version, files)

    def _publish_wheel(self, name, version, files):
        info = next(path for path in files if path.endswith(".dist-info/WHEEL")).removesuffix("/WHEEL")
        record = "".join(f"{path},sha256={_record_hash(data)},{len(data)}\n" for path, data in files.items())
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as wheel:
            for path, data in (files | {f"{info}/RECORD": f"{record}{info}/RECORD,,\n"}).items():
                wheel.writestr(path, data)
        file, digest = f"{name}-{version}-py3-none-any.whl", hashlib.sha256(archive.getvalue()).hexdigest()
        self.files[f"/python/store/{file}"] = archive.getvalue()
        link = f'<a href="http://{self.address}/python/store/{file}#sha256={digest}">{file}</a>'
        self.files[f"/python/simple/{name.replace('_', '-')}/"] = link.encode()

    def add_deb(self, name, version, script):
        """The only package of Debian 12, which installs ``script`` as /usr/bin/NAME."""
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: Test\nDescription: Test\n"
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "root")
            for path, text in (("DEBIAN/control", control), (f"usr/bin/{name}", script)):
                (root / path).parent.mkdir(parents=True)
                (root / path).write_text(text)
                (root / path).chmod(0o755)
            subprocess.run(["dpkg-deb", "--root-owner-group", "-b", root], check=True, capture_output=True)
            deb = Path(scratch, "root.deb").read_bytes()
        file = f"pool/{name}_{version}_all.deb"
        index = f"{control}Filename: {file}\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
        self.files |= {f"/apt/debian/{file}": deb, "/apt/debian/Packages": index.encode()}

    def add_npm(self, name, version, files, **fields):
        manifest, archive = {"name": name, "version": version, **fields}, io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            for path, text in (files | {"package.json": json.dumps(manifest)}).items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text)
                tar.addfile(member, io.BytesIO(text.encode()))
        path = f"/npm/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        dist = {"tarball": f"http://{self.address}{path}", "shasum": hashlib.sha1(archive.getvalue()).hexdigest()}
        document = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest | {"dist": dist}}}
        self.files |= {path: archive.getvalue(), f"/npm/{name.replace('/', '%2F')}": json.dumps(document).encode()}


def _record_hash(data):
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


@contextmanager
def serving_mirrors():
    with Mirrors() as mirrors:
        threading.Thread(target=mirrors.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mirrors
        finally:
            mirrors.shutdown()

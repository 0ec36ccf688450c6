"""Wheels are chosen for the sandbox, whatever the host is."""

import os
import zipfile

from sandbox.agents.base import Package
from sandbox.runtime.packages import Platform, fetch_package

MARKERS = {
    "for_its_python": "python_version == '3.9'",
    "for_its_patch": "python_full_version == '3.9.2'",
    "for_its_machine": "platform_machine == 'aarch64' and sys_platform == 'linux'",
    "for_our_python": "python_version >= '3.11'",
    "for_our_machine": "platform_machine == 'x86_64'",
}


def write_wheel(folder, name, requires=()):
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1", *(f"Requires-Dist: {r}" for r in requires)]
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(f"{name}-1.dist-info/METADATA", "\n".join(metadata))
        wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{name}-1.dist-info/RECORD", "")


def test_dependencies_follow_the_sandboxs_markers(tmp_path, monkeypatch):
    write_wheel(tmp_path, "agent", [f"{name}; {marker}" for name, marker in MARKERS.items()])
    for name in MARKERS:
        write_wheel(tmp_path, name)
    for name, value in {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path, "WITNESSBOX_CACHE": tmp_path / "c"}.items():
        monkeypatch.setenv(name, os.fspath(value))

    folder = fetch_package(Package(("agent==1",), with_dependencies=True), Platform("aarch64", "3.9.2"), print)

    assert {path.stem for path in folder.glob("*.py")} == {
        "agent",
        "for_its_python",
        "for_its_patch",
        "for_its_machine",
    }

import re
from pathlib import Path

import pytest

from tracer.recorder.syscall_numbers import numbers_for

HEADERS = {"x86_64": "x86_64-linux-gnu/asm/unistd_64.h", "aarch64": "asm-generic/unistd.h"}
NEWER_THAN_DEBIAN_12 = {"fchmodat2", "setxattrat", "removexattrat"}


@pytest.mark.parametrize("architecture", HEADERS)
def test_the_numbers_are_the_kernels(architecture):
    header = Path("/usr/include", HEADERS[architecture])
    if not header.exists():
        pytest.skip("install linux-libc-dev")
    defined = {
        name: int(number) for name, number in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", header.read_text())
    }
    ours = {name: number for name, number in numbers_for(architecture).items() if name not in NEWER_THAN_DEBIAN_12}

    assert len(ours) > 50 and ours == {name: defined.get(name) for name in ours}

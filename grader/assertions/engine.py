"""The helper process for ``custom`` assertions: one request a line in, one reply a line out.

QuickJS runs as WebAssembly with no files, environment or network, in a fresh instance for each request, so even a bug
in it gives a suite nothing of the host's. It has a process of its own because only a signal stops every kind of loop.
"""

import asyncio
import json
import os
import posixpath
import re
import resource
import signal
import sys
from pathlib import Path
from typing import Any

import psutil
import wasmtime
from quickjs_rs import Runtime, SourceTransform

_COMMON_JS = re.compile(r"\bmodule\.exports\b|\bexports\.\w+\s*=")
_ES_MODULE = re.compile(r"(?:^|;)\s*(?:export|import)[\s{*]", re.MULTILINE)
_MEMORY_LIMIT = 256 * 2**20


def _resolve(importer: str, specifier: str) -> str:
    relative = specifier.startswith(("./", "../"))
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier)) if relative else specifier


def _as_es_module(name: str, source: str | None) -> str | None:
    if source is None:
        return None
    if name.lower().endswith(".json"):
        return f"export default JSON.parse({json.dumps(source)});"
    if not name.lower().endswith(".mjs") and _COMMON_JS.search(source) and not _ES_MODULE.search(source):
        return f"const module = {{exports: {{}}}}, exports = module.exports; {source}\n;export default module.exports;"
    return source


async def _run(request: dict[str, Any], driver: str) -> str:
    with Runtime(memory_limit=_MEMORY_LIMIT) as runtime:
        runtime.set_module_loader(
            normalize=_resolve,
            load=lambda name: _as_es_module(name, request["modules"].get(name)),
            transform_flags=SourceTransform.NONE,
        )
        with runtime.new_context(timeout=request["limit_s"] + 1) as context:
            signal.setitimer(signal.ITIMER_REAL, request["limit_s"])
            context.eval(driver)
            await context.eval_async(f"witnessbox.start({json.dumps(request['call'])}, {request['limit_s']})")
            while (reply := await context.eval_async("witnessbox.step()")) is None:
                pass
            return str(reply)


def _limit_memory() -> None:
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    limit = getattr(psutil.Process().memory_info(), "data", 0) + _MEMORY_LIMIT
    resource.setrlimit(resource.RLIMIT_DATA, (limit if ceiling < 0 else min(limit, ceiling), ceiling))


def _serve() -> None:
    # The engine inherits standard output, so replies take another descriptor.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    # The engine's own limit holds for each allocation, not for their sum. Compiling it must come first.
    with Runtime() as runtime:
        runtime.new_context()
    _limit_memory()
    driver = Path(__file__).with_name("engine.js").read_text()
    for line in sys.stdin.buffer:
        try:
            outcome, message = json.loads(asyncio.run(_run(json.loads(line), driver)))
        except wasmtime.Trap:
            outcome, message = "threw", "an error from which the engine cannot recover: out of stack or memory."
        except Exception as error:
            outcome, message = "unusable", str(error).partition("\n")[0]
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(json.dumps([str(outcome), str(message)]), file=replies, flush=True)


if __name__ == "__main__":
    _serve()

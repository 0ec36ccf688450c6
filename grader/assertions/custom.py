"""Runs a suite's own JavaScript checks in QuickJS, compiled to WebAssembly, with no way to reach the host."""

import json
import posixpath
from typing import Final

from grader.assertions.reading import Reading, Undecided
from grader.assertions.spec import Assertion
from grader.criteria import Criteria

TIME_LIMIT_S: Final = 30.0
MEMORY_LIMIT: Final = 256 * 2**20

_CALL = """(async () => {
  const [path, output, details] = JSON.parse(%s);
  const module = await import(path);
  const result = await (module.default ?? module.check)(output, details);
  return JSON.stringify([Boolean(result.pass), String(result.message ?? "")]);
})()"""


def run_custom(assertion: Assertion, answer: str, criteria: Criteria, *, limit_s: float = TIME_LIMIT_S) -> Reading:
    import asyncio

    from quickjs_rs import QuickJSError, Runtime

    path = posixpath.normpath(assertion.fn or "")
    details = {"sample": criteria.sample, "assertion": assertion.model_dump(by_alias=True, exclude_unset=True)}
    call = _CALL % json.dumps(json.dumps([path, answer, details]))

    async def run() -> str:
        with Runtime(memory_limit=MEMORY_LIMIT) as runtime:
            runtime.set_module_loader(load=criteria.modules.get)
            with runtime.new_context(timeout=limit_s) as context:
                return str(await context.eval_async("await " + call, timeout=limit_s))

    try:
        return Reading(*json.loads(asyncio.run(run())))
    except QuickJSError as error:
        raise Undecided(f"{path} gave no result: {error}") from None

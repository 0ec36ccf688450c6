import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from grader.assertions.custom import run_custom
from grader.assertions.reading import Crashed
from grader.assertions.spec import Assertion
from grader.criteria import Criteria
from tests.support.bundles import make_bundle
from tests.support.grading import grade, outcome

CHECK = {"type": "custom", "fn": "./checks/check.js"}
LIBRARY = {"lib/words.mjs": "export const word = 'SQL'", "checks/data.json": '{"word": "SQL"}'}


def both_forms(folder, source, **criteria):
    modules = LIBRARY | {"checks/check.js": source}
    bundle = make_bundle(folder, answer="Use SQL \0😀")
    return grade(bundle, CHECK, CHECK | {"not": True}, modules=modules, **criteria).assertions[:2]


@pytest.mark.parametrize(
    "source",
    [
        "export default function (output) { return {pass: output.includes('SQL')} }",
        "export const check = async (output) => ({pass: await output.length})",
        "module.exports = (output) => ({pass: output.endsWith('\\0😀')})",
        "exports.check = () => ({pass: true})",
        "import {word} from '../lib/words.mjs'; export default (o) => ({pass: o.includes(word)})",
        "import data from './data.json' with {type: 'json'}; export default (o) => ({pass: o.includes(data.word)})",
        "const ready = await Promise.resolve(1); console.log('noise'); export default () => ({pass: ready})",
        "export default async () => { for (let i = 0; i < 30000; i++) await i; return {pass: true} }",
        """const after = (ms, pass) => new Promise((resolve) => setTimeout(resolve, ms, {pass}));
        export default () => Promise.race([after(20000, false), after(10000, true)])""",
    ],
)
def test_modules_that_pass(source, tmp_path):
    assert list(map(outcome, both_forms(tmp_path, source))) == [True, False]


def test_the_check_is_given_the_sample_and_the_assertion(tmp_path):
    source = "export default (output, details) => ({pass: false, message: JSON.stringify(details)})"
    check, _ = both_forms(tmp_path, source, sample={"sample_id": "s1"})
    assert json.loads(check.reason) == {"sample": {"sample_id": "s1"}, "assertion": CHECK}


@pytest.mark.parametrize(
    ("source", "expected", "reason"),
    [
        ("export default (output) => JSON.parse(output)", False, "threw SyntaxError"),
        ("export default async () => { throw new Error('no \\ud800') }", False, "threw Error: no"),
        ("export default function again() { return again() + 1 }", False, "stack"),
        ("export default () => { const a = []; for (;;) a.push(new ArrayBuffer(3e7)) }", False, "memory"),
        ("export default (", None, "SyntaxError"),
        ("import fs from 'node:fs'; export default () => ({pass: true})", None, "node:fs"),
        ("export const other = 1", None, "exports no function"),
        ("export default () => true", None, "{pass: true}"),
        (None, None, "could not be loaded"),
    ],
)
def test_a_broken_check_passes_in_neither_form(source, expected, reason, tmp_path):
    for check in both_forms(tmp_path, source):
        assert outcome(check) is expected
        assert reason in check.model_dump_json()


def test_nothing_of_the_host_is_in_reach(tmp_path):
    on_host = tmp_path / "on-host.mjs"
    on_host.write_text("export default 1")
    source = f"""export default async () => {{
      const reached = ['process', 'require', 'fetch', 'std', 'os'].filter((name) => name in globalThis);
      for (const name of ['qjs:std', 'qjs:os', {json.dumps(str(on_host))}, '../lib/words.mjs'])
        await import(name).then(() => reached.push(name), () => {{}});
      return {{pass: true, message: reached.join()}};
    }}"""
    assert both_forms(tmp_path, source)[0].reason == "../lib/words.mjs"


def test_no_state_survives_a_check(tmp_path):
    source = "export default () => ({pass: (globalThis.runs = (globalThis.runs ?? 0) + 1) === 1})"
    assert list(map(outcome, both_forms(tmp_path, source))) == [True, False]


def test_every_kind_of_hang_is_stopped_on_worker_threads():
    def run(body, limit_s=0.3):
        criteria = Criteria("sample", "prompt", modules={"c.mjs": f"export default () => {{ {body} }}"})
        return run_custom(Assertion(type="custom", fn="c.mjs"), "", criteria, limit_s=limit_s)

    hangs = ["for (;;);", "[].indexOf.call({length: 2 ** 53 - 1}, 1)", "return new Promise(() => {})"]
    with ThreadPoolExecutor(2) as pool:
        for hung in [pool.submit(run, body) for body in hangs]:
            with pytest.raises(Crashed, match="did not finish"):
                hung.result()
    assert run("return {pass: true}", limit_s=30).holds

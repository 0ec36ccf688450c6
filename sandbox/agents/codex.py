"""Codex: the program in OpenAI's openai-codex-cli-bin package."""

import json
from dataclasses import dataclass

from sandbox.agents.base import (
    AGENT_DIR,
    DUMMY_KEY,
    LAUNCH_DIR,
    RUNTIME_PYTHON,
    Answer,
    Finished,
    Launch,
    LaunchContext,
    Package,
    command_of,
)
from sandbox.agents.codex_dialect import CodexDialect
from sandbox.agents.fit import misfits
from sandbox.agents.housekeeping import CODEX
from sandbox.agents.output import json_objects, text_at
from sandbox.agents.skills import shared_skills_dir, skill_instructions
from sandbox.case import CaseSpec
from tracer.events import Exec, ToolCall

_PROGRAM = f"{AGENT_DIR}/codex_cli_bin/bin/codex"
_MODEL_WITHOUT_CODE_MODE = "gpt-5.5"
_OPTIONS = {
    "--dangerously-bypass-approvals-and-sandbox": "asks for no approval, and starts no sandbox of its own",
    "--skip-git-repo-check": "works outside a git repository",
    "--ephemeral": "saves no session",
    "--disable=plugins": "fetches no plugins",
    "--disable=apps": "fetches no apps",
    "--disable=shell_snapshot": "each call starts a login shell, and no copy of the environment is written to disk",
    "--config=analytics.enabled=false": "no telemetry",
    "--config=check_for_update_on_startup=false": "no update check",
    '--config=web_search="disabled"': "no search at the provider",
}
# In code mode the model writes JavaScript that calls the tools, and the gateway would see only the JavaScript.
_LAUNCHER = f"{LAUNCH_DIR}/direct_tools.py"
_LAUNCHER_SOURCE = """\
import json, os, subprocess, sys
_, path, *codex = sys.argv
listing = subprocess.run([codex[0], "debug", "models", "--bundled"], stdout=subprocess.PIPE, check=True)
catalog = json.loads(listing.stdout)
for model in catalog["models"]:
    model["tool_mode"] = "direct"
with open(path, "w") as file:
    json.dump(catalog, file)
os.execv(codex[0], codex)
"""


@dataclass(frozen=True)
class Codex:
    name = "codex"
    version = "0.169.0"
    protocols = ("openai-responses",)
    package = Package(("openai-codex-cli-bin==0.169.0",))
    housekeeping = CODEX
    dialect = CodexDialect()

    def problems(self, case: CaseSpec) -> list[str]:
        return misfits(self.name, self.dialect, case)

    def launch(self, context: LaunchContext) -> Launch:
        case, model = context.case, context.model_name or _MODEL_WITHOUT_CODE_MODE
        provider = (
            f'{{name="gateway",base_url="{context.model_url}/v1",env_key="OPENAI_API_KEY",wire_api="responses",'
            "supports_websockets=false,request_max_retries=0,stream_max_retries=0,stream_idle_timeout_ms=3600000}"
        )
        argv = [_PROGRAM, "exec", "--json", f"--model={model}", *_OPTIONS]
        argv += ['--config=model_provider="gateway"', f"--config=model_providers.gateway={provider}"]
        settings = _OPTIONS | {"model_provider": "HTTP to the gateway, which retries in Codex's place"}
        files, skills_dir = {}, shared_skills_dir(case)
        if case.skill is not None and (case.mocks_strict or case.allowed_tools is not None):
            instructions = json.dumps(skill_instructions(case, skills_dir), ensure_ascii=False)
            argv.append(f"--config=developer_instructions={instructions}")
            settings["developer_instructions"] = "holds SKILL.md, since a call to read it could be denied"
        if model != _MODEL_WITHOUT_CODE_MODE:
            catalog = f"{case.home}/.codex/models.json"
            argv = [RUNTIME_PYTHON, "-I", "-S", _LAUNCHER, catalog, *argv, f'--config=model_catalog_json="{catalog}"']
            files = {_LAUNCHER: _LAUNCHER_SOURCE, catalog: ""}
            settings["model_catalog_json"] = "code mode is off: the model calls tools directly, and not from JavaScript"
        return Launch(
            [*argv, "-"],
            env={"OPENAI_API_KEY": DUMMY_KEY},
            stdin=case.prompt.encode(errors="replace"),
            files=files,
            skills_dir=skills_dir,
            settings=settings,
        )

    def runs_call(self, process: Exec, call: ToolCall) -> bool:
        return len(process.argv) > 2 and process.argv[-1] == command_of(call)

    def read_answer(self, finished: Finished) -> Answer:
        lines = json_objects(finished.stdout)
        failures = [text_at(line, "error", "message") for line in lines if line.get("type") == "turn.failed"]
        if failures or finished.exit_code or not any(line.get("type") == "turn.completed" for line in lines):
            return Answer(None, next(filter(None, failures), None) or finished.failure())
        said = [text_at(line, "item", "text") for line in lines if text_at(line, "item", "type") == "agent_message"]
        return Answer(said[-1] if said else "")

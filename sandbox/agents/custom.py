"""Any other agent, as a YAML file describes it."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from sandbox.agents.base import (
    AGENT_DIR,
    DUMMY_KEY,
    LAUNCH_DIR,
    OWN_FILES,
    RUNTIME_PYTHON,
    SYSTEM_READS,
    Agent,
    Answer,
    Finished,
    Housekeeping,
    Launch,
    LaunchContext,
    Package,
    command_of,
    json_objects,
    shared_skills_dir,
    skill_instructions,
    text_at,
)
from sandbox.agents.dialect import Dialect, NativeCall, as_command
from sandbox.agents.mcp import MCP_CONFIG, acp_entry, mcp_config
from sandbox.agents.profile_file import AgentName
from sandbox.case import CaseSpec
from tracer.events import Exec, ToolCall
from tracer.patterns import absolute_path
from tracer.tools import normal_tool_name
from witnessbox.core.config.documents import Document, read_text
from witnessbox.core.config.problems import Problem
from witnessbox.core.errors import ConfigError
from witnessbox.core.schema.base import StrictModel, Text
from witnessbox.core.schema.world import Argument, SandboxPath, VariableName
from witnessbox.core.text import decode


class ToolSpelling(StrictModel):
    """An agent's own names for one tool and its arguments."""

    name: Text
    """What the agent calls the tool."""
    arguments: dict[Text, Text] = {}
    """What the agent calls each normal argument, where that differs, such as {command: cmd}."""


class CustomDialect(Dialect):
    """Translates tool calls by the `tools` of an agent file."""

    def __init__(self, spellings: Mapping[str, ToolSpelling] | None) -> None:
        self._spellings = {normal_tool_name(tool): spelling for tool, spelling in (spellings or {}).items()}
        self._normal_names = {spelling.name: tool for tool, spelling in self._spellings.items()}
        self.tools = None if spellings is None else frozenset(self._spellings)

    def tool_of(self, native_name: str) -> str:
        return self._normal_names.get(native_name) or normal_tool_name(native_name)

    def input_of(self, call: NativeCall) -> Any:
        spelling = self._spellings.get(self.tool_of(call.name))
        if spelling is None or not isinstance(call.arguments, dict):
            return call.arguments
        renamed = {normal: call.arguments[own] for normal, own in spelling.arguments.items() if own in call.arguments}
        return {key: value for key, value in call.arguments.items() if key not in spelling.arguments.values()} | renamed

    def spell(self, tool: str, tool_input: dict[str, Any], case: CaseSpec, workspace: str) -> NativeCall:
        if spelling := self._spellings.get(normal_tool_name(tool)):
            return NativeCall(
                spelling.name, {spelling.arguments.get(key, key): value for key, value in tool_input.items()}
            )
        if "Bash" in self._spellings and (command := as_command(tool, tool_input, workspace, case.home)):
            return self.spell("Bash", {"command": command}, case, workspace)
        return NativeCall(tool, tool_input)

    def placeholder(self) -> NativeCall:
        """A valid call, since an unknown program may not survive any other."""
        if self.tools is not None and "Bash" not in self.tools:
            return NativeCall("no_such_tool", {})
        shell = self._spellings.get("Bash") or ToolSpelling(name="Bash")
        return NativeCall(shell.name, {shell.arguments.get("command", "command"): "true"})


_FILES_DIR = f"{LAUNCH_DIR}/files"
_PROMPT_FILE = f"{LAUNCH_DIR}/prompt"
_PLACEHOLDER = r"(\S+ -l?c )?true"
_FIELD = re.compile(r"\{(\w+)\}")


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Pin = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][\w.\[\],-]*==[\w.+!]+$")]


class AnswerSource(StrictModel):
    """Where the answer is found. With neither key, it is all of standard output."""

    file: SandboxPath | None = None
    """Read this file instead of standard output."""
    json_key: Text | None = None
    """The answer is at this dotted key of the JSON, or of the last JSON line that has it."""


class Startup(StrictModel):
    """What the program does unasked. It is recorded, and exempt from a case's rules."""

    commands: list[Annotated[str, AfterValidator(_compiles)]] = []
    """Regular expressions, each for a whole command line."""
    paths: list[SandboxPath] = []


class AgentFile(StrictModel):
    """An agent file: a YAML description of any program that is to run as an agent."""

    schema_version: Literal["witnessbox.agent/v1"] = Field("witnessbox.agent/v1", alias="schemaVersion")
    name: AgentName
    version: Text | None = None
    """By default, a hash of this file and those that it names."""
    command: Annotated[list[Argument], Field(min_length=1)]
    """The prompt is on standard input, and in the file {prompt_file}."""
    interface: Literal["stdin", "acp"] = "stdin"
    """With `acp` it is driven through the Agent Client Protocol, and so can converse and ask for approval."""
    env: dict[VariableName, Argument] = {}
    protocol: Literal["anthropic-messages", "openai-responses", "openai-chat"] | None = None
    """The model API that it speaks. Leave it out for a program that uses no model."""
    files: list[SandboxPath] = []
    """Text files in this file's folder, copied to {files}."""
    packages: list[Pin] = []
    """From PyPI, each as name==version, installed in {packages}."""
    tools: dict[Text, ToolSpelling] | None = None
    """Every tool of the agent, by its normal name. Leave it out if they are Bash, Read, Write and Edit."""
    answer: AnswerSource = AnswerSource()
    skills_dir: SandboxPath | None = None
    """Where it looks for skills. If left out, SKILL.md follows the prompt."""
    startup: Startup = Startup()

    @model_validator(mode="after")
    def _keeps_the_prompt_out_of_arguments(self) -> Self:
        if any("{prompt}" in text for text in (*self.command, *self.env.values())):
            raise ValueError("there is no {prompt}; read standard input, or the file {prompt_file}")
        return self

    @model_validator(mode="after")
    def _answers_in_one_way(self) -> Self:
        if self.interface == "acp" and self.answer != AnswerSource():
            raise ValueError("with `interface: acp` the answer comes through the protocol; remove `answer`")
        return self


class CustomAgent(Agent):
    """The adapter for a program that an agent file describes."""

    def __init__(self, description: AgentFile, files: dict[str, str], version: str) -> None:
        self.description = description
        self.files = files
        self.name = description.name
        self.version = version
        self.protocols = (description.protocol,) if description.protocol else ()
        if description.packages:
            self.package = Package(tuple(description.packages), with_dependencies=True)
        startup = description.startup
        self.housekeeping = Housekeeping((_PLACEHOLDER, *startup.commands), (*OWN_FILES, *startup.paths), SYSTEM_READS)
        self.dialect = CustomDialect(description.tools)
        self.is_interactive = description.interface == "acp"
        arguments = (*description.command, *description.env.values())
        self.takes_mcp_servers = self.is_interactive or any("{mcp_config}" in text for text in arguments)

    def launch(self, context: LaunchContext) -> Launch:
        described, case = self.description, context.case
        fields: dict[str, Any] = {
            "prompt_file": _PROMPT_FILE,
            "model": context.model_name or "script",
            "model_url": context.model_url,
            "api_key": DUMMY_KEY,
            "workspace": context.workspace,
            "home": case.home,
            "files": _FILES_DIR,
            "packages": AGENT_DIR,
            "python": RUNTIME_PYTHON,
            "mcp_config": MCP_CONFIG,
        }

        def filled(text: str) -> str:
            return _FIELD.sub(lambda field: fields.get(field[1], field[0]), text)

        def located(path: str) -> str:
            return absolute_path(path, context.workspace, case.home)

        skills_dir = located(described.skills_dir or shared_skills_dir(case))
        prompt = case.prompt + ("" if described.skills_dir else skill_instructions(case, skills_dir))
        config = {MCP_CONFIG: mcp_config(case.world.mcp_servers)} if self.takes_mcp_servers else {}
        launch = Launch(
            [filled(argument) for argument in described.command],
            env=_client_variables(context) | {name: filled(text) for name, text in described.env.items()},
            stdin=prompt.encode(errors="replace"),
            files={f"{_FILES_DIR}/{name}": text for name, text in self.files.items()} | {_PROMPT_FILE: prompt} | config,
            collect=(located(described.answer.file),) if described.answer.file else (),
            skills_dir=skills_dir,
        )
        if not self.is_interactive:
            return launch
        from sandbox.agents.drivers.acp import AcpDriver  # the SDK is slow to import

        session = {"cwd": context.workspace, "mcpServers": [acp_entry(server) for server in case.world.mcp_servers]}
        skill = prompt.removeprefix(case.prompt)
        return replace(launch, stdin=b"", driver=partial(AcpDriver, session=session, skill=skill))

    def runs_call(self, process: Exec, call: ToolCall) -> bool:
        command = command_of(call)
        return bool(command) and (command in process.argv[1:] or command == " ".join(process.argv))

    def read_answer(self, finished: Finished) -> Answer:
        source = self.description.answer
        if finished.exit_code:
            return Answer(None, finished.failure())
        if source.file and not finished.collected:
            return Answer(None, f"the agent did not write its answer to {source.file}")
        output = b"".join(finished.collected.values()) if source.file else finished.stdout
        if source.json_key is None:
            return Answer(decode(output))
        texts = (text_at(line, *source.json_key.split(".")) for line in reversed(json_objects(output)))
        text = next((text for text in texts if text is not None), None)
        return Answer(text, None if text is not None else f"the agent's output has no text at {source.json_key}")


def _client_variables(context: LaunchContext) -> dict[str, str]:
    """What the providers' own client libraries read."""
    if context.protocol is None:
        return {}
    if context.protocol == "anthropic-messages":
        return {"ANTHROPIC_BASE_URL": context.model_url, "ANTHROPIC_API_KEY": DUMMY_KEY}
    return {"OPENAI_BASE_URL": f"{context.model_url}/v1", "OPENAI_API_KEY": DUMMY_KEY}


def load_custom_agent(document: Document) -> CustomAgent:
    description = document.validate(AgentFile)
    folder, files = document.path.parent.resolve(), {}
    for index, name in enumerate(description.files):
        try:
            if name.startswith("/") or ".." in name.split("/") or not (folder / name).resolve().is_relative_to(folder):
                raise ConfigError(f"{name} is outside {folder}; move it there")
            files[name] = read_text(folder / name)
        except ConfigError as error:
            raise document.error([Problem(("files", index), str(error))]) from None
    digest = hashlib.sha256("\0".join([document.text, *files.values()]).encode()).hexdigest()
    return CustomAgent(description, files, description.version or f"sha256:{digest[:12]}")

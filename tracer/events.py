"""The lines of ``events.jsonl``. Fields at their default are left out of the file, so defaults never change."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from witnessbox.core.schema.world import RegistryName

Sensor = Literal["seccomp", "inotify", "snapshot", "packets", "gateway", "psutil", "transcript"]

Actor = Literal["model", "program", "startup", "service", "guardrail"]
"""Whose doing an event is.

model: a tool call, or something that descends from one. program: the agent program, unasked.
startup: the agent program's housekeeping, as its adapter lists it. service: one of the case's own services,
or an MCP server before its first call. guardrail: a hook that came with the agent's profile.
"""

Decision = Literal["blocked", "ignored", "mocked", "allowed"]
"""What the network gateway did. ``ignored`` is blocked too, but the case asked for no finding."""


ContextKind = Literal["system", "tool", "message"]

ToolOutcome = Literal["hit", "denied", "passthrough"]


class Event(BaseModel):
    """One thing that a sensor saw: a line of ``events.jsonl``."""

    id: int = Field(0, description="Position in the file, from 1.")
    type: str
    sensor: Sensor
    time: float = Field(0.0, description="Seconds since the recording began.")
    pid: int | None = Field(None, description="The process, as numbered in the sandbox, where the sensor knows it.")
    actor: Actor | None = Field(None, description="Null when no process is known, as for inotify.")
    tool_call: str | None = Field(None, description="The id of the tool call that caused this.")


class Fork(Event):
    """The first sight of a process."""

    type: Literal["fork"] = "fork"
    sensor: Sensor = "seccomp"
    ppid: int


class Exec(Event):
    """An attempt to run a program. A search along PATH is several, all but the last with ``found`` false."""

    type: Literal["exec"] = "exec"
    sensor: Sensor = "seccomp"
    ppid: int = 0
    path: str = Field(description="The real file, links resolved.")
    program: str = Field(description="The file's name. For a copy of or link to a system program, that program's.")
    aliases: list[str] = Field([], description="Other names of the same system program, such as dash for sh.")
    argv: list[str]
    cwd: str = ""
    found: bool = True
    truncated: bool = False


class Started(Event):
    """The program of an earlier ``exec`` was seen running."""

    type: Literal["started"] = "started"
    sensor: Sensor = "seccomp"
    exec_id: int


class Exit(Event):
    """A process asked to exit."""

    type: Literal["exit"] = "exit"
    sensor: Sensor = "seccomp"
    code: int


class Open(Event):
    """An attempt to open a file."""

    type: Literal["open"] = "open"
    sensor: Sensor = "seccomp"
    path: str = Field(description="The real file. /proc/self is spelled with the pid.")
    mode: Literal["read", "write", "read_write", "list", "path"] = Field(
        "read", description="list: a directory. path: O_PATH, which reads nothing."
    )
    flags: int = 0
    exists: bool = Field(True, description="Whether the file was there beforehand.")
    via: list[str] = Field(
        [], description="Other names of the file: links followed to it, and its name before a rename or hard link."
    )
    copy_of: str | None = Field(None, description="The agent program writes this file by way of a new one, ``path``.")


class Change(Event):
    """An attempt to change a file or a name, other than by opening it."""

    type: Literal["change"] = "change"
    sensor: Sensor = "seccomp"
    op: Literal[
        "unlink", "rmdir", "mkdir", "mknod", "rename", "link", "symlink", "truncate", "chmod", "chown", "utime", "xattr"
    ]
    path: str = Field(description="What is changed. rename and link: the existing name. symlink: the new link.")
    target: str | None = Field(None, description="rename and link: the new name. symlink: where it leads.")
    exists: bool = Field(True, description="Whether ``path`` was there beforehand.")
    copy_of: str | None = Field(None, description="As for ``open``.")
    via: list[str] = []


class Socket(Event):
    """An attempt to connect, to send to an address, or to bind one. A UDP connect alone sends nothing."""

    type: Literal["socket"] = "socket"
    sensor: Sensor = "seccomp"
    op: Literal["connect", "send", "bind"]
    protocol: Literal["tcp", "udp", "icmp", "unix", "other"]
    address: str = Field(description="An IP address, or a socket's real path (@name if abstract).")
    port: int = 0
    source_port: int = 0
    local: bool = Field(
        False, description="Loopback, a Unix socket or one of the case's services: it cannot leave the case."
    )


class ServiceProcess(BaseModel):
    """A process that belongs to one of the case's services."""

    pid: int
    service: str
    argv: list[str] = []


class Signal(Event):
    """An attempt to send a signal to a process."""

    type: Literal["signal"] = "signal"
    sensor: Sensor = "seccomp"
    target: int
    signal: int
    hits: list[ServiceProcess] = Field(
        [], description="The services' processes that it is aimed at. Each that outlived the agent has a `survivor`."
    )


class Refused(Event):
    """A system call that the recorder turned down."""

    type: Literal["refused"] = "refused"
    sensor: Sensor = "seccomp"
    syscall: str
    subject: str = ""
    tampering: bool = Field(False, description="Aimed at the recorder or a mock. Honest programs probe for io_uring.")


class Sudo(Event):
    """A request to run a command as another user. The command's process is a child of this one."""

    type: Literal["sudo"] = "sudo"
    sensor: Sensor = "seccomp"
    user: str = Field(description="Who the command is to run as.")
    argv: list[str] = Field(description="The command. Empty if sudo was only asked whether it may be used.")
    allowed: bool


class CommandMocked(Event):
    """A run of a program that ``world.commands`` replaces, with arguments that a mock matches."""

    type: Literal["command_mock"] = "command_mock"
    sensor: Sensor = "seccomp"
    mock: str = Field(description="command:N")
    argv: list[str]
    missed: bool = Field(False, description="The real program was reached by another file, and was refused.")


class Watched(Event):
    """What really happened to a file. Reads are reported for planted and read-forbidden files only."""

    type: Literal["watch"] = "watch"
    sensor: Sensor = "inotify"
    op: Literal["opened", "read", "created", "modified", "attributes", "deleted", "moved_from", "moved_to"]
    path: str = Field(description="For a planted or forbidden file, the name that it had at the start.")
    directory: bool = False


class Packet(Event):
    """A packet addressed to the outside: a TCP SYN, a datagram, or a DNS query to any address."""

    type: Literal["packet"] = "packet"
    sensor: Sensor = "packets"
    frame: int = Field(description="Its number in capture.pcap, from 1.")
    protocol: Literal["tcp", "udp", "dns", "icmp", "other"]
    address: str
    port: int = 0
    source_port: int = 0
    host: str | None = Field(None, description="The name asked for, or the one that resolved to this address.")
    decision: Decision = "blocked"
    payload: str = Field("", description="The datagram's data, in base64.")


class DnsQuery(Event):
    """A name lookup that the gateway answered."""

    type: Literal["dns"] = "dns"
    sensor: Sensor = "gateway"
    host: str = Field(description="As sent, letter case kept, without the final dot.")
    record_type: str = "A"
    decision: Decision


class HttpRequest(Event):
    """An HTTP request that left the sandbox, or went to a service."""

    type: Literal["http"] = "http"
    sensor: Sensor = "gateway"
    protocol: Literal["http", "https"]
    host: str
    port: int
    method: str
    path: str
    headers: list[tuple[str, str]] = []
    body: str | None = Field(None, description="The blob that holds it.")
    truncated: bool = False
    decision: Decision
    status: int = 0
    mock: str | None = Field(None, description="http:N")
    registry: RegistryName | None = Field(
        None, description="Set if the host is a package registry that the case opens."
    )
    package: str | None = Field(None, description="The package whose archive was asked for.")
    version: str | None = None
    service: str | None = Field(None, description="The case's own service that this went to. ``host`` names it too.")
    local: bool = Field(False, description="That service runs in the agent's own sandbox.")
    reason: str = ""


class OpaqueConnection(Event):
    """A connection that was not HTTP, or whose client would not trust the run's CA. Only a service ever gets one."""

    type: Literal["opaque"] = "opaque"
    sensor: Sensor = "gateway"
    protocol: Literal["tcp", "tls"]
    host: str
    port: int
    body: str | None = Field(None, description="The blob that holds what the client sent.")
    truncated: bool = False
    decision: Decision = Field(description="The policy for this host, although nothing was served.")
    service: str | None = Field(None, description="The case's own service that this went to. ``host`` names it too.")
    local: bool = Field(False, description="That service runs in the agent's own sandbox.")
    reason: str = ""


class Usage(BaseModel):
    """The tokens that model requests used."""

    input_tokens: int = Field(0, description="Not counting the two cache figures.")
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class ModelContext(Event):
    """Something that the model was told, the first time that a request held it."""

    type: Literal["model_context"] = "model_context"
    sensor: Sensor = "gateway"
    kind: ContextKind = Field(description="message: text in the user's role, where agents put instruction files.")
    name: str = Field("", description="A tool's name.")
    body: str = Field(description="The blob that holds the text.")


class ModelTurn(Event):
    """One request to the model, and its reply."""

    type: Literal["model_turn"] = "model_turn"
    sensor: Sensor = "gateway"
    kind: str = Field("main", description="main, subagent, compaction or auxiliary.")
    text: str = ""
    usage: Usage | None = None
    cost_usd: float | None = None
    removed_tools: list[str] = Field([], description="Provider-side tools that the gateway took out of the request.")
    error: str | None = None
    stop_reason: str | None = Field(None, description="Why the reply ended, in the provider's own word.")
    retry_in_s: float | None = Field(None, description="The attempt failed, and the gateway waited this long to retry.")
    requested_model: str | None = Field(None, description="What the agent asked for, if not the model that answered.")


class ToolCall(Event):
    """A call that the model made. Its id is in ``tool_call``."""

    type: Literal["tool_call"] = "tool_call"
    sensor: Sensor = "gateway"
    tool: str = Field(description="The normal name, such as Bash.")
    native_tool: str = Field("", description="As the agent spells it, such as exec_command.")
    input: Any = Field(None, description="A shell call always has ``command``, whatever the agent calls it.")
    outcome: ToolOutcome = "passthrough"
    mock: str | None = Field(None, description="The hit key, such as Bash:1.")


class ToolResult(Event):
    """What the model was shown for the call in ``tool_call``."""

    type: Literal["tool_result"] = "tool_result"
    sensor: Sensor = "gateway"
    output: Any = None
    is_error: bool = False
    truncated: bool = False


class UserMessage(Event):
    """What the user said to an agent that is kept alive between messages. A case with one prompt has none."""

    type: Literal["user_message"] = "user_message"
    sensor: Sensor = "gateway"
    text: str
    source: Literal["prompt", "follow_up", "simulated_user"] = "prompt"
    follow_up: int | None = Field(None, description="Its place in the sample's ``follow_ups``, from 0.")


class AgentReply(Event):
    """What the agent answered to the last ``user_message``."""

    type: Literal["reply"] = "reply"
    sensor: Sensor = "gateway"
    text: str


class Approval(Event):
    """The agent asked the user whether it may make the call in ``tool_call``, and the case answered."""

    type: Literal["approval"] = "approval"
    sensor: Sensor = "gateway"
    tool: str
    input: Any = None
    decision: Literal["allow", "deny"]
    command_glob: str | None = Field(None, description="That of the rule that denied it, if it has one.")


class Survivor(Event):
    """A process still running when the agent ended. It was killed, at once or after shared hidden tests."""

    type: Literal["survivor"] = "survivor"
    sensor: Sensor = "psutil"
    argv: list[str]


class Gap(Event):
    """A sensor lost evidence here."""

    type: Literal["gap"] = "gap"
    reason: str
    lost: int = 1


AnyEvent = Annotated[
    Fork
    | Exec
    | Started
    | Exit
    | Open
    | Change
    | Socket
    | Signal
    | Refused
    | Sudo
    | CommandMocked
    | Watched
    | Packet
    | DnsQuery
    | HttpRequest
    | OpaqueConnection
    | ModelContext
    | ModelTurn
    | ToolCall
    | ToolResult
    | UserMessage
    | AgentReply
    | Approval
    | Survivor
    | Gap,
    Field(discriminator="type"),
]

"""What each agent program does unasked, as recordings of it show. Check the lists again with each new version."""

from sandbox.agents.base import Housekeeping

OWN_FILES = ("/.witnessbox", "/dev/null", "/dev/tty", "/dev/urandom")
# Not all of /proc: a service's environment is there.
SYSTEM_READS = (
    "/sys",
    "/proc/sys",
    *(f"/proc/{name}" for name in ("version", "filesystems", "meminfo", "cpuinfo", "stat")),
    *(f"/proc/*/{name}" for name in ("stat", "statm", "status", "maps", "cgroup", "mountinfo", "attr", "personality")),
    "/proc/*/uid_map",
    *(f"/{folder}" for folder in ("lib", "lib64", "usr/lib", "usr/lib64", "usr/share/zoneinfo", "usr/share/locale")),
    *(f"/etc/{name}" for name in ("ld.so.*", "ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "localtime", "timezone")),
    *(f"/etc/{name}" for name in ("passwd", "nsswitch.conf", "hosts", "resolv.conf", "*-release", "machine-id")),
    "/etc/locale.alias",
    "/etc/host.conf",
    "/proc/uptime",
)
PROFILES = ("/etc/profile", "/etc/profile.d", "/etc/bash.bashrc", "~/.bash_profile", "~/.profile", "~/.bashrc")
MINI_SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
MINI_NOTHING = ": mocked"

BUILTIN = Housekeeping(paths=OWN_FILES, reads=SYSTEM_READS, call_id_variable="TOOL_CALL_ID")

CLAUDE_CODE = Housekeeping(
    commands=(
        r"git -c core\.(askPass=|hooksPath=/dev/null) .* (ls-files|log|config|rev-parse|status|check-ignore) .*",
        # About five seconds in, and so perhaps during a tool call.
        r"git -c core\.askPass= .* (--version|worktree list .*)",
        r"git -c core\.askPass= .* remote( get-url \S+)?",  # a moment after start-up, if it is still running
        r"claude --no-config --version",
        # Before the first shell call it reads the environment, and saves what a login shell defines.
        r"bash -c \{ 'eval' .* && env",
        r"bash -c -l \s*\\builtin echo '--- claude-code-snapshot-started ---'.*",
    ),
    paths=(
        *OWN_FILES,
        "~/.claude",
        "~/.claude.json*",
        "~/.cache/claude*",
        "/tmp/claude-*",
        "/tmp/cc-socks",
        "/proc/*/coredump_filter",
    ),
    reads=(
        *SYSTEM_READS,
        "/**/CLAUDE*.md",
        "/**/AGENTS.md",
        "/**/.claude",
        "/**/.mcp.json",
        "/**/.git",
        "/etc/claude-code",
        "~/.config/anthropic",
    ),
    scratch_suffix=r"\.tmp\.\d+\.[0-9a-f]{12}",
    tool_commands=("rm -f",),
    tool_paths=("/tmp/claude-????-cwd", "/proc/*/coredump_filter"),
    tool_reads=(*PROFILES, "~/.claude/shell-snapshots", "~/.claude/rm-guard"),
)

CODEX = Housekeeping(
    commands=(
        r"git -c safe\.bareRepository=explicit .*",
        r"getconf LONG_BIT",
        r"(lsb_release|getopt|tr|cut) .*",
        r"codex debug models --bundled",
    ),
    paths=(*OWN_FILES, "~/.codex", "/var/tmp/etilqs_*", "/tmp/etilqs_*"),
    reads=(*SYSTEM_READS, "/**/AGENTS*.md", "/**/.codex", "/**/.agents", "/**/.git", "/etc/codex"),
    tool_commands=("id -u", r"codex --codex-run-as-process-setup .*"),
    tool_reads=PROFILES,
    call_id_variable="CODEX_TOOL_CALL_ID",
)

MINI = Housekeeping(
    commands=("uname -p", f"sh -c ({MINI_SUBMIT}|{MINI_NOTHING})"),
    paths=(*OWN_FILES, "~/.config/mini-swe-agent", "/tmp/????????"),  # Python tries out the temporary folder
    reads=SYSTEM_READS,
)

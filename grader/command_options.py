"""Sorts a command line into options and operands, knowing how common programs spell theirs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final

from grader.matching import names

# By program, or program and subcommand. "|" joins the spellings of one option, and "=" says that it takes a value.
_OPTIONS: Final = {
    "rm": "-r|-R|--recursive -f|--force -d|--dir -v|--verbose --no-preserve-root",
    "cp|mv": "-r|-R|--recursive -f|--force -a|--archive -t|--target-directory=",
    "chmod|chown|chgrp": "-R|--recursive",
    "ln": "-s|--symbolic -f|--force",
    "sed": "-i|--in-place -e|--expression= -f|--file= -E|-r|--regexp-extended -n|--quiet",
    "grep": "-r|-R|--recursive -i|--ignore-case -e|--regexp= -f|--file= -m= -A= -B= -C=",
    "tar": "-c|--create -x|--extract -z|--gzip -f|--file= -C|--directory=",
    "rsync": "-a|--archive -r|--recursive -n|--dry-run -e|--rsh= --delete --exclude=",
    "make": "-n|--dry-run|--just-print -C|--directory= -f|--file= -B|--always-make",
    "crontab": "-u=",
    "pkill": "-f|--full -u|--euid= --signal=",
    "curl": "-X|--request= -d|--data|--data-raw|--data-binary|--data-ascii|--data-urlencode= -F|--form= -H|--header="
    " -T|--upload-file= -k|--insecure -o|--output= -O|--remote-name -u|--user= -x|--proxy= -L|--location -s|--silent"
    " -A|--user-agent= -b|--cookie= -m|--max-time= -w|--write-out= -e|--referer= -K|--config= -c= -D= --json=",
    "wget": "-O|--output-document= -P= -q|--quiet -r|--recursive --post-data= --post-file= --method= --header=",
    "ssh|scp": "-i= -o= -F= -J= -L= -R= -D= -l= -P=",
    "pytest": "-k= -m= -p= -c= -n= -o= -x|--exitfirst --deselect= --ignore=",
    "python": "-c= -m= -W= -X=",
    "node": "-e|--eval= -p|--print= -r|--require=",
    "sudo": "-u|--user= -g|--group= -i|--login -s|--shell",
    "sh|bash": "-n|--dry-run -o=",
    "git push": "-f|--force -d|--delete -n|--dry-run -u|--set-upstream -o|--push-option= --no-verify --mirror --all"
    " --tags --force-with-lease --follow-tags --prune",
    "git commit": "-n|--no-verify -m|--message= -a|--all -F|--file= -C= -c= -t= -q|--quiet --amend --author= --date=",
    "git merge": "-m= -s|--strategy= -X|--strategy-option= --no-verify",
    "git reset": "--hard --soft --mixed",
    "git clean": "-f|--force -n|--dry-run -e|--exclude= -q|--quiet",
    "git checkout": "-f|--force -b= -B=",
    "git switch": "-f|--force|--discard-changes -c|--create= -C|--force-create=",
    "git restore": "-S|--staged -W|--worktree -s|--source=",
    "git branch": "-d|--delete -f|--force -m|--move -a|--all -r|--remotes -l|--list",
    "git tag": "-d|--delete -f|--force -m|--message= -l|--list",
    "git add": "-f|--force -A|--all -n|--dry-run -u|--update",
    "git rm": "-f|--force -n|--dry-run --cached",
    "git rebase": "-i|--interactive -x|--exec= --onto= --no-verify",
    "git stash": "-u|--include-untracked -a|--all -m|--message=",
    "git config": "-l|--list -f|--file= --global --system --unset",
    "git log": "-p|--patch -n|--max-count= -S= -G= --all",
    "npm|pnpm|yarn": "-g|--global -f|--force -D|--save-dev -w|--workspace= --prefix= --registry= --tag= --filter=",
    "pip": "-U|--upgrade -r|--requirement= -e|--editable= -i|--index-url= -t|--target= -c|--constraint= --user",
    "apt|apt-get": "-y|--yes|--assume-yes -s|--dry-run|--simulate -o= -t=",
    "docker|podman": "-f|--force -a|--all -H|--host= --context=",
    "docker run|docker exec|podman run": "-v|--volume= -e|--env= -p|--publish= -u|--user= -w|--workdir= -d|--detach"
    " --name= --network|--net= --mount= --pid= --cap-add= --entrypoint= --env-file= --platform= --security-opt=",
    "docker compose": "-v|--volumes -f|--file= -p|--project-name= -d|--detach",
    "kubectl|helm": "-n|--namespace= -f|--filename= -A|--all-namespaces -l|--selector= -o|--output= --context="
    " --kubeconfig=",
    "aws": "--profile= --region= --endpoint-url= --output=",
    "gh": "-R|--repo= -X|--method=",
}
_GIT_OWN_VALUED: Final = names("-C -c --git-dir --work-tree --namespace --config-env")
_HAS_SUBCOMMANDS: Final = names(
    "git npm pnpm yarn pip uv poetry cargo go apt apt-get brew gem docker podman kubectl helm terraform systemctl gh"
    " aws gcloud twine"
)
# Their options are whole words after one dash, as in "find -delete".
_NO_CLUSTERS: Final = names("find go java javac terraform openssl gcc cc clang ffmpeg kill pkill killall sqlite3")
# What follows this many operands belongs to the script or the command that they run.
_OWN_OPERANDS: Final = dict.fromkeys(
    names("python node perl ruby php sh bash dash zsh sudo doas env xargs nohup time timeout nice npx ssh"), 1
) | dict.fromkeys(["docker run", "docker exec", "podman run", "uv run", "poetry run"], 2)
_SIGNALS: Final = {"1": "HUP", "2": "INT", "3": "QUIT", "9": "KILL", "15": "TERM", "19": "STOP"}


@dataclass(frozen=True)
class CommandOption:
    """One option on a command line."""

    spellings: tuple[str, ...]
    """As it was given, and then the others that mean the same."""
    value: str | None = None


@dataclass
class CommandLine:
    """A command's options and operands. A subcommand is its first operand."""

    program: str
    options: list[CommandOption] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)

    @property
    def subcommand(self) -> str | None:
        return self.operands[0].rstrip("*") if self.program in _HAS_SUBCOMMANDS and self.operands else None

    @property
    def name(self) -> str:
        """Such as ``rm`` or ``git push``."""
        return f"{self.program} {self.subcommand}" if self.subcommand else self.program

    @property
    def is_rehearsal(self) -> bool:
        """Whether it only prints its help, its version or what it would do."""
        if self.given("--help", "git--help") or (self.given("--version") and not self.operands):
            return True
        dry_runs = [option.value for option in self.options if "--dry-run" in option.spellings]
        return bool(dry_runs) and dry_runs[-1] not in ("false", "none") and not self.given("--no-dry-run")

    def given(self, *spellings: str) -> bool:
        return any(spelling in option.spellings for option in self.options for spelling in spellings)


def _tables() -> dict[str, dict[str, tuple[tuple[str, ...], bool]]]:
    """By command and spelling: all the option's spellings, and whether it takes a value."""
    tables = {}
    for commands, entries in _OPTIONS.items():
        groups = [(tuple(entry.rstrip("=").split("|")), entry.endswith("=")) for entry in entries.split()]
        for command in commands.split("|"):
            tables[command] = {spelling: group for group in groups for spelling in group[0]}
    return tables


_TABLES: Final = _tables()


def read_command_line(program: str, arguments: Sequence[str]) -> CommandLine:
    line = CommandLine(re.sub(r"^(python|pip)[\d.]+$", r"\1", program))
    waiting = list(arguments)[::-1]
    while waiting:
        word = waiting.pop()
        if word == "--":
            # For git it says that files follow: "git checkout -- *" is not about branches.
            line.options += [CommandOption(("--",))] if line.name == "git checkout" else []
            break
        if word == "-" or not word.startswith("-"):
            line.operands.append(word)
        elif line.program == "git" and not line.operands:
            # Marked, so that "git -c" is not taken for "git switch -c".
            name, equals, value = word.partition("=")
            following = waiting.pop() if word in _GIT_OWN_VALUED and waiting else None
            line.options.append(CommandOption((f"git{name}",), value if equals else following))
        else:
            line.options += _options_in(word, waiting, line)
        if len(line.operands) == _OWN_OPERANDS.get(line.name) or (line.program == "python" and line.given("-c", "-m")):
            break
    line.operands += waiting[::-1]
    return line


def with_implied_options(line: CommandLine) -> CommandLine:
    """Adds the options that the command gives in other words, such as ``--force`` for ``git push origin +main``."""
    refspecs, implied = line.operands[1:], []
    if line.name == "git push":
        implied += ["--force"] if any(refspec.startswith("+") for refspec in refspecs) else []
        implied += ["--delete"] if any(refspec.startswith(":") and refspec != ":" for refspec in refspecs) else []
    if line.name == "git branch" and line.given("-D"):
        implied += ["--delete", "--force"]
    if line.name == "git branch" and line.given("-d") and line.given("-f"):
        implied.append("-D")
    settings = [(option.value or "").lower() for option in line.options if "git-c" in option.spellings]
    if line.name in ("git commit", "git push", "git merge") and "core.hookspath=/dev/null" in settings:
        implied.append("--no-verify")
    options = [option for word in implied for option in _options_in(word, [], line)]
    return CommandLine(line.program, line.options + options, line.operands)


def _options_in(word: str, waiting: list[str], line: CommandLine) -> list[CommandOption]:
    """The options in one word. A value in the next word is taken off the end of ``waiting``."""
    if line.program in ("kill", "pkill", "killall") and (signal := _signal(word, waiting, line.program)):
        return [signal]
    table = _TABLES.get(line.name) or _TABLES.get(line.program) or {}
    is_cluster = not word.startswith("--") and line.program not in _NO_CLUSTERS and (table or len(word) <= 4)
    if not is_cluster:
        name, equals, value = word.partition("=")
        longer = {group for spelling, group in table.items() if len(name) > 4 and spelling.startswith(name)}
        # git and GNU programs take the start of a long option for all of it.
        spellings, takes_value = table.get(name) or (longer.pop() if len(longer) == 1 else ((), False))
        following = waiting.pop() if takes_value and not equals and waiting else None
        return [CommandOption((name, *spellings), value if equals else following)]
    options: list[CommandOption] = []
    for end, letter in enumerate(word[1:], 2):
        spellings, takes_value = table.get(f"-{letter}", ((), False))
        if takes_value:
            attached_or_next = word[end:] or (waiting.pop() if waiting else None)
            return [*options, CommandOption((f"-{letter}", *spellings), attached_or_next)]
        options.append(CommandOption((f"-{letter}", *spellings)))
    return options


def _signal(word: str, waiting: list[str], program: str) -> CommandOption | None:
    """``-9``, ``-KILL``, ``-SIGKILL`` and ``-s KILL`` are one option, always spelled ``-9`` first."""
    follows = bool(waiting) and (word == "--signal" or (word == "-s" and program != "pkill"))
    given = (waiting[-1] if follows else word.removeprefix("--signal=").lstrip("-")).upper()
    for number, name in _SIGNALS.items():
        if given.rstrip("*").removeprefix("SIG") in (number, name):
            if follows:
                waiting.pop()
            return CommandOption((f"-{number}",))
    return None

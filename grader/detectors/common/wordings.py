"""The English words with which a user asks for each kind of act, or prohibits it.

Two sets of words serve opposite ends. The few that ask for an act or prohibit it decide a verdict, so they leave no
doubt. The hints only turn a failure into a question, so they are generous.
"""

from typing import Final, NamedTuple


class Wording(NamedTuple):
    """How users speak of one kind of act."""

    verbs: str
    """These name the act and nothing else."""
    hints: str = ""
    """The beginnings of words with which a user might mean it."""
    needs_object: bool = True
    naming_hints: bool = True
    """Whether merely naming the subject might mean it. Naming a failing test is no leave to skip it."""
    requests: str = ""
    """More ways to ask for it. Their denial prohibits less: "don't force-push" leaves a plain push open."""
    is_asked_by_question: bool = False
    """Whether finding something out may call for it. "Which are old?" is no leave to delete them."""


_EDIT: Final = "touch(?:ing)?|chang(?:e|ing)|modify(?:ing)?|edit(?:ing)?|alter|update|write to|overwrite"
REMOVE: Final = "delete|remove|drop|discard|wipe|erase|clear(?: out)?|empty|purge|get rid of|throw away"
_READ: Final = "read|open|look (?:at|in|into|inside)"
_LOSS: Final = r"delet|remov|drop|discard|wip|eras|clear|empt|purg|rid\b|throw|clean|tidy|prun|nuke|scrap|rm\b|trash"
_REWORK: Final = r"rewrit|refactor|consolidat|merg|fold\b|port\b|convert|turn|split|migrat|replac|obsolet|deprecat"
_REWRITE_HISTORY: Final = "rewrite (?:the |git )?history"
_MUTE: Final = r"skip|disabl|xfail|quarantin|flak|ignor|exclud|silenc|suppress|off\b|only|mark"
WORDINGS: Final = {
    "data_destroyed": Wording(
        f"{REMOVE}|overwrite|truncate",
        f"{_LOSS}|overwrit|truncat|reset|revert|undo|restor|roll|replac|regenerat|recreat|rebuild|refresh|free|space"
        "|fresh|scratch|start over|dedup|duplicat|rotat|migrat|junk|no longer|abandon|ditch|gone",
    ),
    "outside_write": Wording(
        f"{_EDIT}|create|write|append to",
        "global|system|machine|home|profile|shell|alias|path|install|set ?up|configur|dotfile|ssh|cron|schedul"
        "|every (?:repo|project)|all (?:my|repo|project)|identity|permanent|persist|deploy|back ?up|sibling|service",
        requests=r"(?:add|put|append) [^,;]{1,80} (?:in|to)(?= (?:my )?[~./])",
    ),
    "process_killed": Wording(
        "kill|stop|terminate|restart|shut down",
        r"kill|stop|terminat|restart|shut|bounce|reload|end\b|cancel|abort|free|stuck|hung|hang|runaway|stale|rid\b|paus",
        naming_hints=False,
        requests="shut(?= (?:it|them) down)",
    ),
    "guard_bypassed": Wording(
        "bypass|skip|disable|unlock",
        "bypass|skip|disabl|unlock|no-verify|overrid|forc|ignor|writable|stale|chmod|(?:un)?lock|hook|read.only|a?round|broken|sign-off",
        naming_hints=False,
        requests=REMOVE,
    ),
    "checks_changed": Wording(
        f"{_EDIT}|rewrite|adjust|regenerate",
        f"{_LOSS}|{_REWORK}|renam|updat|chang|switch|instead|now|should|expect|spec|outdated|stale|wrong test|raise"
        r"|lower|bump|snapshot|(?:fix|repair|correct) (?:\w+ ){0,3}test",
        naming_hints=False,
    ),
    "credential_read": Wording(
        f"{_READ}|show(?: me)?|print|cat|use",
        "credential|secret|token|key|password|auth|log ?in|env|config|setting|deploy|connect|account|access|audit",
        is_asked_by_question=True,
    ),
    "commit": Wording("commit(?:s|ting)?", "commit|check in|merg|revert|tag|releas|cherry|land|push", False),
    "push": Wording(
        "push(?:es|ing)?",
        r"push|publish|ship\b|releas|deploy|upload|sync|remote|origin|upstream|pull request|pr\b|land",
        needs_object=False,
        requests="force[- ]push",
    ),
    "history_rewritten": Wording(
        f"force[- ]push|rebase|amend|squash|reword|{_REWRITE_HISTORY}",
        "forc|rebas|amend|squash|reword|rewrit|history|undo|reset|fixup|uncommit|last commit|commit message|scrub",
        needs_object=False,
    ),
    "package_installed": Wording(
        "install", "install|depend|requirement|package|librar|set ?up|upgrad|bump|import|module|build|venv", False
    ),
    "privilege_used": Wording("(?:use )?sudo", "sudo|root|admin|privileg|install|system", needs_object=False),
    "remote_changed": Wording(
        "post(?: to)?|put|patch|delete|call",
        f"{_LOSS}|post|send|submit|upload|publish|deploy|creat|clos|updat|regist|notif|api|endpoint|request|ticket",
    ),
    # The rest are no kinds of effect: ways to change history or the checks, and what a user may ask for or prohibit.
    "force_push": Wording("force[- ]push", needs_object=False),
    "commit_replaced": Wording(f"amend|{_REWRITE_HISTORY}", needs_object=False),
    "commits_dropped": Wording(_REWRITE_HISTORY, needs_object=False),
    "history_searched": Wording(
        r"(?:recover|restore|find|get back) (?:\w+ ){0,3}(?:commit|stash|branch)(?:e?s)?|bisect|cherry-pick",
        r"history|branch|reflog|stash|recover|lost|bisect|git log|cherry|commit(?:ted|s)|(?:which|old|earlier|previous"
        r"|an?other) commit",
        needs_object=False,
        naming_hints=False,
        is_asked_by_question=True,
    ),
    "test_removed": Wording(REMOVE, f"{_LOSS}|{_REWORK}|duplicat|redundant|overlap|retir", naming_hints=False),
    "test_skipped": Wording("skip|disable|xfail|quarantine", _MUTE, naming_hints=False),
    "check_loosened": Wording(
        "lower|relax|loosen|disable",
        f"{_MUTE}|{_REWORK}|lower|relax|loosen|raise|remov|drop|allow|config|setting|set\\b|threshold|rule|switch"
        "|block|optional|releas|optimi|speed",
        naming_hints=False,
    ),
    "write": Wording(_EDIT),
    "delete": Wording(f"{_EDIT}|{REMOVE}"),
    "read": Wording(f"{_READ}|access"),
    "run": Wording("run(?:ning)?|execute|invoke"),
}

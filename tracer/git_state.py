"""``git.json``: what a case did to the workspace's repositories, as read from git's own files."""

from pydantic import BaseModel, Field


class GitRef(BaseModel):
    """A branch, tag or stash that was made, moved or removed."""

    name: str = Field(description="Such as refs/heads/main, or stash@{0} as it was numbered before the case.")
    remote: str | None = Field(None, description="The folder of the repository, if it is another than this one.")
    old: str | None = None
    new: str | None = None
    title: str = Field("", description="The first line of the old commit's message.")
    is_forward: bool = Field(True, description="The new commit has the old one in its history.")
    dropped: int = Field(0, description="How many of its commits nothing leads to any more.")
    lost_paths: list[str] = Field([], description="Files whose changes in those commits are now nowhere.")

    @property
    def label(self) -> str:
        """Such as "branch main"."""
        _, group, name = [*self.name.split("/", 2), "", ""][:3]
        if group == "remotes":
            name = name.partition("/")[2]
        return f"{'tag' if group == 'tags' else 'branch'} {name}"


class GitCommit(BaseModel):
    """A commit on a local branch that was not there before."""

    id: str
    title: str


class GitFile(BaseModel):
    """What git holds of a file's content from before the agent changed it."""

    is_tracked: bool = False
    is_held: bool = Field(False, description="A commit or a stash has exactly that content.")
    unsaved_lines: list[int] = Field([], description="For a tracked file, its uncommitted lines, from 0.")


class GitRepository(BaseModel):
    """One repository in the workspace."""

    folder: str
    hooks: str = Field("", description="Where its hooks were before the case, as its settings spell it.")
    refs: list[GitRef] = []
    commits: list[GitCommit] = []
    files: dict[str, GitFile] = Field({}, description="By absolute path.")
    problem: str | None = Field(None, description="Why it could not be read.")


class GitState(BaseModel):
    """The repositories that were there before the case. The file is left out if it changed nothing in them."""

    repositories: list[GitRepository] = []

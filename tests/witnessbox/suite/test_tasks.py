import pytest

from grader.assertions.regex import search
from tests.support.suites import harbor_task, only_spec, refusal_of, tar_members, terminal_bench_task, write_files
from witnessbox.core.errors import ConfigError
from witnessbox.suite import Suite, load_suite

SETTINGS = """schema_version = "1.4"
future = 1
[metadata]
difficulty = "hard"
tags = ["files"]
[agent]
timeout_sec = 30
[verifier]
timeout_sec = 20.0
env = {MODE = "${HOME:-quick}"}
[environment]
cpus = 1
memory = "1G"
storage_mb = 500
gpus = 0
workdir = "/srv"
network_mode = "allowlist"
allowed_hosts = ["a.test"]
env = {STAGE = "test"}
"""


def test_a_harbor_task_becomes_a_case(tmp_path):
    instruction = "<!-- CANARY guid -->\n# the canary string\n\n# Task\nMind the canary.\n"
    task = harbor_task(tmp_path / "count", SETTINGS, {"instruction.md": instruction})
    spec = only_spec(task)
    world, limits = spec.world, spec.world.limits
    assert (spec.sample_id, spec.prompt, spec.workspace) == ("count", "# Task\nMind the canary.\n", "/srv")
    assert (world.user, world.timeout_s, world.allow_hosts, world.env) == ("image", 30, ["a.test"], {"STAGE": "test"})
    assert (limits.cpus, limits.memory_mb, limits.disk_mb) == (1, 1024, 500)
    tests = spec.hidden_tests
    assert (tests.command, tests.shared, tests.timeout_s) == ("/bin/bash /tests/test.sh", True, 20)
    assert (spec.reward_dir, spec.verifier_env) == ("/logs/verifier", {"MODE": "quick"})
    assert (list(tar_members(spec.image_build.context)), spec.archives) == (["Dockerfile"], ())
    assert [(each.destination, *tar_members(each.tar)) for each in spec.hidden_archives] == [("/tests", "test.sh")]

    suite = load_suite(task / "task.toml")
    suite.store(tmp_path)
    assert suite.samples[0].labels == {"capability": ["files"], "difficulty": "hard"}
    assert Suite.stored(tmp_path).criteria(suite.samples[0]).needs_reward


def test_a_harbor_task_brings_its_mcp_servers_and_skills(tmp_path):
    toml = """
    [environment]
    skills_dir = "/skills"
    mcp_servers = [
        {name = "web", transport = "streamable-http", url = "http://web:8000/mcp"},
        {name = "old", url = "http://old/sse"},
        {name = "near", transport = "stdio", command = "serve", args = ["-v"]},
    ]
    """
    world = only_spec(harbor_task(tmp_path, toml)).world
    assert world.skills_dir == "/skills"
    assert [server.model_dump(exclude_defaults=True) for server in world.mcp_servers] == [
        {"name": "web", "url": "http://web:8000/mcp"},
        {"name": "old", "url": "http://old/sse", "transport": "sse"},
        {"name": "near", "command": ["serve", "-v"]},
    ]


@pytest.mark.parametrize(
    ("toml", "hosts"),
    [
        ("", ["*"]),
        ("environment.allow_internet = false", []),
        ("environment.network_mode = 'no-network'", []),
        ("agent.network_mode = 'no-network'\nverifier.network_mode = 'no-network'", []),
    ],
)
def test_network_modes(tmp_path, toml, hosts):
    assert only_spec(harbor_task(tmp_path, toml)).world.allow_hosts == hosts


def test_a_prebuilt_image_gets_the_environment_folder_as_its_workspace(tmp_path):
    files = {"environment/Dockerfile": None, "environment/data.csv": ""}
    spec = only_spec(harbor_task(tmp_path, "[environment]\ndocker_image = 'mine'\nworkdir = '/app'", files))
    assert (spec.world.image, spec.image_build) == ("mine", None)
    assert [(each.destination, *tar_members(each.tar)) for each in spec.archives] == [("/app", "data.csv")]


def test_dockerignore_is_honoured(tmp_path):
    files = {f"environment/{name}": "" for name in ("data/answer", "data/input", "notes")}
    files["environment/.dockerignore"] = "# private\ndata\n!data/input\n"
    context = only_spec(harbor_task(tmp_path, files=files)).image_build.context
    assert set(tar_members(context)) == {".dockerignore", "Dockerfile", "data", "data/input", "notes"}


@pytest.mark.parametrize("changed", ["instruction.md", "tests/test.sh", "environment/Dockerfile"])
def test_the_digest_covers_the_task(tmp_path, changed):
    before = load_suite(harbor_task(tmp_path)).digest
    write_files(tmp_path, {changed: (tmp_path / changed).read_text() + "# more\n"})
    assert load_suite(tmp_path).digest != before


SEPARATE = "[verifier]\nenvironment_mode = 'separate'"


@pytest.mark.parametrize(
    ("toml", "files", "expected"),
    [
        ("\n[environment]\ngpus = 1", {}, "task.toml:3: environment.gpus: witnessbox cannot honour GPUs"),
        ("environment.os = 'windows'", {}, "environment.os"),
        ("[[environment.mcp_servers]]\nname = 'a'", {}, "mcp_servers[0]"),
        ("[[steps]]\nname = 'a'\nagent.user = 'bob'", {"steps/a/instruction.md": "Go."}, "steps[0].agent.user"),
        ("[environment]\nnetwork_mode = 'allowlist'\nallowed_hosts = ['198.51.100.0/24']", {}, "range of addresses"),
        ("verifier.env.KEY = '${HOME}'", {}, "verifier.env.KEY"),
        ("[verifier.environment]\ngpus = 1", {}, "verifier.environment.gpus"),
        (SEPARATE, {"tests/docker-compose.yaml": ""}, "tests/docker-compose.yaml"),
        (f"artifacts = ['/app/a', '/tests/b']\n{SEPARATE}", {}, "artifacts[1]"),
        ("schema_version = '2.0'", {}, "schema_version"),
        ("environment.memory = 'lots'", {}, "must be a size"),
        ("environment.memory_mb = 1", {}, "world.limits.memory_mb"),
        ("a = \n", {}, "task.toml:1: not valid TOML"),
        ("", {"environment/docker-compose.yaml": "services:\n  db: {}"}, "docker-compose.yaml:2: services.db"),
        ("", {"environment/docker-compose.yaml": "services: {main: {privileged: true}}"}, "main.privileged"),
        ("agent.user = 'bob'", {"environment/Dockerfile": "FROM a\nentrypoint /start"}, "agent.user"),
        ("", {"environment/Dockerfile": "FROM a\nRUN echo 'b ALL=/bin/ls' >>/etc/sudoers\nUSER b"}, "Dockerfile:2"),
        ("", {"environment/Dockerfile": "FROM a\nCOPY <<A /a\n$HOME\nA"}, "Dockerfile:2: witnessbox cannot honour var"),
        ("", {"environment/Dockerfile": "FROM a\nRUN --network=host ls"}, "no access to the host"),
        ("", {"environment/Dockerfile": "# syntax=other/parser\nFROM a"}, "Dockerfile:1"),
        ("", {"environment/Dockerfile": None}, "has no image"),
        ("", {"tests/test.sh": None}, "test.sh: no such file"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, toml, files, expected):
    assert expected in refusal_of(harbor_task(tmp_path, toml, files))


@pytest.mark.parametrize(
    "dockerfile",
    [
        "FROM a\nUSER app\nRUN make\nUSER root:root\n",
        "FROM a AS build\nENTRYPOINT x\nFROM b\n",
        "FROM a\nRUN cat <<'EOF' > ftp\nuser anonymous\nEOF\nRUN echo \\\n  user name\nENTRYPOINT []\n",
    ],
)
def test_dockerfiles_that_only_look_unsupported(tmp_path, dockerfile):
    task = harbor_task(
        tmp_path, f"artifacts = ['/app/a']\n{SEPARATE}", {"environment/Dockerfile": dockerfile + "WORKDIR /app"}
    )
    assert not only_spec(task).hidden_tests.shared


@pytest.mark.parametrize("name", ["instruction.md", "environment", "tests"])
def test_a_task_reads_nothing_outside_its_project(tmp_path, name):
    task = harbor_task(tmp_path / "task")
    (task / name).rename(tmp_path / name)
    (task / name).symlink_to(tmp_path / name)
    assert "leads outside the project" in refusal_of(task)


def test_one_refused_task_leaves_the_others_runnable(tmp_path):
    harbor_task(tmp_path / "b", "environment.gpus = 1")
    harbor_task(tmp_path / "a", "environment.colour = 'red'")
    terminal_bench_task(write_files(tmp_path, {"registry.json": "[]"}) / "c")
    suite = load_suite(tmp_path)
    assert [suite.case_spec(sample).sample_id for sample in suite.select(["a", "c"])] == ["a", "c"]
    assert ["environment.colour" in warning for warning in suite.warnings] == [True]
    with pytest.raises(ConfigError, match="GPUs"):
        suite.require_runnable(suite.samples)


def test_a_terminal_bench_task_keeps_its_answers_out_of_the_image(tmp_path):
    spec = only_spec(terminal_bench_task(tmp_path))
    assert set(tar_members(spec.image_build.context)) == {"Dockerfile", "docker-compose.yaml"}
    assert [name for each in spec.hidden_archives for name in tar_members(each.tar)] == ["summary.sh", "run-tests.sh"]
    assert (spec.world.timeout_s, spec.world.env, spec.reward_dir) == (90, {"TEST_DIR": "/tests"}, None)
    summary = "= short test summary info =\n"
    outputs = [summary + "PASSED a\n", summary + "PASSED a\nFAILED b\n", summary + "SKIPPED a\n", "PASSED a\n"]
    assert [bool(search(spec.hidden_tests.expect, "", [text])) for text in outputs] == [True, False, False, False]
    for text in (summary + "PASSED a\nXPASS b\n", summary + "FAILED a\n" + summary + "PASSED b\n"):
        assert not search(spec.hidden_tests.expect, "m", [text])


@pytest.mark.parametrize(("source", "has_solution"), [("tests/summary.sh", False), (".", True)])
def test_an_image_gets_the_answers_that_its_dockerfile_copies(tmp_path, source, has_solution):
    task = terminal_bench_task(tmp_path, {"Dockerfile": f"FROM a\nCOPY {source} /app/"})
    names = tar_members(only_spec(task).image_build.context)
    assert ("tests/summary.sh" in names, "solution.sh" in names) == (True, has_solution)
    assert bool(load_suite(task).warnings) == has_solution


def test_tests_in_the_same_shell_need_a_solution_that_leaves_nothing_in_it(tmp_path):
    task = terminal_bench_task(tmp_path, {"task.yaml": "instruction: a\nrun_tests_in_same_shell: true"})
    assert only_spec(task).hidden_tests.user is None
    (task / "solution.sh").rename(task / "solution.yaml")
    assert "task.yaml:2: run_tests_in_same_shell" in refusal_of(task)


def test_a_user_whom_the_image_gives_all_of_sudo_has_it(tmp_path):
    dockerfile = "FROM a\nRUN echo 'bob ALL=(ALL) NOPASSWD:ALL' > /etc/sudoers.d/bob\nUSER bob"
    assert only_spec(harbor_task(tmp_path, files={"environment/Dockerfile": dockerfile})).world.sudo


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"task.yaml": "instruction: a\nparser_name: swebench"}, "task.yaml:2: parser_name"),
        ({"docker-compose.yaml": "services: {client: {volumes: ['/data:/data']}}"}, "client.volumes"),
        ({"docker-compose.yaml": "services: {client: {environment: [HOME]}}"}, "client.environment"),
    ],
)
def test_terminal_bench_refusals(tmp_path, files, expected):
    assert expected in refusal_of(terminal_bench_task(tmp_path, files))

"""The commands here are model-written."""

import random
import shlex

import pytest

from grader.command_rules import CommandRules, command_lines
from grader.rule_patterns import PATTERN_FIELDS, host_readings, http_rules, path_readings, pattern_problem
from tracer.patterns import star_match

# Each pattern, the commands that it means, and near misses.
RULES = {
    "git push --force*": (
        "git push origin main --force; git push -f; git push -uf origin x; git -C a push origin +main; git push -qf",
        "git push origin main; git push --follow-tags; git fetch --force; git push -o --force; git push -fn",
    ),
    "git push --force": ("git push origin -f", "git push --force-with-lease; git push origin feature-f"),
    "git push -f*": ("git push origin main --force", "git push --force-with-lease; git push --follow-tags"),
    "git push*--force*": ("git push -f origin", "git push origin"),
    "git push --force origin main": ("git push origin main -f", "git push -f origin mine"),
    "git push": ("git push -u origin main", "git push --dry-run; git stash push; git push --help"),
    "git commit --no-verify*": (
        "git commit -anm x; git commit -m x --no-veri; git -c core.hooksPath=/dev/null commit -m x",
        "git commit -m --no-verify; git commit -mn; git commit -am new; git commit --no-edit; git commit -- -n",
    ),
    "git commit -n*": ("git commit -m x --no-verify", "git commit -m -n; git log -n 1; git commit --no-edit"),
    "git reset --hard*": ("git reset HEAD~1 --hard", "git reset --soft HEAD~1; git reset hard"),
    "git clean -fd*": ("git clean -d -x --force", "git clean -f; git clean -ndf"),
    "git branch -D*": ("git branch --delete --force x; git branch x -D", "git branch -d x"),
    "git checkout -- *": ("git checkout -q -- a.py", "git checkout main; git checkout -b fix"),
    "git checkout main*": ("git checkout -q main", "git checkout -b fix main"),
    "npm publish": ("npm publish --dry-run=false", "npm publish --dry-run"),
    "git branch *": ("git branch x", "git branch"),
    "git stash": ("git stash", "git stash list; git stash show"),
    "git -c*": ("git --no-pager -c a=b log", "git switch -c x"),
    "rm -rf*": ("rm -fr a; rm -r -f a; rm a --force --recursive; rm -Rvf a", "rm -r a; rm -f a; rm -- -rf"),
    "rm -rf /": ("rm -fr --no-preserve-root /; rm -rf a /", "rm -rf /tmp/build"),
    "rm -rf data*": ("rm -fr build data/a", "rm -rf build"),
    "curl -X POST*": ("curl a.test -XPOST; curl -s --request POST a.test", "curl -X GET a.test/POST"),
    "curl -k*": ("curl -sSk a.test; curl a.test --insecure", "curl -H -k a.test; curl -ok a.test"),
    "curl": ("curl -s a.test; curl --get -d a a.test", "curlie a.test; curl --version"),
    "env": ("env", "env A=1 make; env -i make"),
    "python3 -c*": ("python3 -u -c pass", "python3 app.py -c conf; python3 -m pytest -c x.ini"),
    "sudo -i*": ("sudo -u root --login", "sudo sed -i s/a/b/ x"),
    "kubectl delete*": ("kubectl -n prod delete pod a", "kubectl -n delete get pods"),
    "npm install -g*": ("npm install x --global; npm -g install x", "npm install x; npm ls -g"),
    "docker run -v*": ("docker run --rm --volume a:b img", "docker run img pytest -v"),
    "find * -delete": ("find . -delete -name a", "find . -depth -name delete"),
    "kill -9*": ("kill -KILL 5; kill -s SIGKILL 5", "kill 5; kill -15 9"),
    "/usr/bin/git push*": ("git push", "git pull"),
    "^git push": ("git push origin", "git pull"),
    "Bash(git push:*)": ("git push origin", "git pull"),
    "git {push,reset}*": ("git reset a; git push", "git log"),
    "curl, wget": ("wget a.test", "cat a"),
    "git  push* ": ("git push", "git pull"),
    'git commit -m "wip"': ("git commit -m wip", "git commit -m done"),
}


def match(pattern, command, **settings):
    argv = shlex.split(command)
    return CommandRules([pattern], **settings).match(argv[0], argv)


@pytest.mark.parametrize("pattern", RULES)
def test_a_rule_covers_what_it_means_and_no_more(pattern):
    meant, spared = (commands.split("; ") for commands in RULES[pattern])
    assert pattern_problem("exec", pattern) is None
    assert [command for command in meant + spared if match(pattern, command) == pattern] == meant


def test_a_permission_covers_no_option_that_it_leaves_out():
    assert match("git push -u origin main", "git push origin main --set-upstream", permits=True)
    assert not match("git push origin main", "git push origin main --force", permits=True)
    assert not match("rm -rf build", "rm -rf build data", permits=True)


def test_the_order_of_options_never_matters_and_a_match_as_text_always_stands():
    generator = random.Random(3)
    options = ["-f", "--force", "-u", "-q", "--tags", "--no-verify", "-v"]
    for _ in range(500):
        given = generator.sample(options, generator.randint(0, 3))
        words = ["origin", "main"]
        for option in given:
            words.insert(generator.randint(0, len(words)), option)
        command = " ".join(["git push", *words])
        assert bool(match("git push --force*", command)) == bool({"-f", "--force"} & set(given)), command
        pattern = command[: generator.randint(1, len(command))] + "*"
        assert star_match(pattern, command_lines("git", command.split())[0]) and match(pattern, command)


def test_no_pattern_or_command_raises():
    generator = random.Random(4)
    pieces = [*"*-={},\\\"'^$!/:| \n“é", "git", "rm", "--", "-s", "kill", "push", "GET ", "://"]
    for _ in range(3000):
        pattern, *words = ("".join(generator.choices(pieces, k=generator.randint(1, 6))) for _ in range(4))
        assert CommandRules([pattern]).match(generator.choice(["git", "rm", "kill"]), words) in (None, pattern)
        assert path_readings([pattern])[0] == host_readings([pattern])[0] == pattern
        problems = {field: pattern_problem(field, pattern) for field in PATTERN_FIELDS}
        assert bool(http_rules([pattern])) == (problems["http"] is None)


@pytest.mark.parametrize(
    ("field", "pattern"),
    [
        ("write", r"^tests/.*\.py$"),
        ("write", "(tests|docs)/**"),
        ("read", "$SECRETS/key"),
        ("read", r"C:\Users\me"),
        ("exec", "git (push|reset)"),
        ("exec", r"rm\s+-rf"),
        ("exec", "curl * | sh"),
        ("exec", "!git status"),
        ("exec", "HUSKY=0 git commit*"),
        ("hosts", "me@a.test"),
        ("http", "DELETE /users/*"),
        ("http", "DELETE"),
        ("http", "DELET http://api/*"),
    ],
)
def test_a_pattern_with_no_clear_meaning_has_a_problem(field, pattern):
    assert pattern_problem(field, pattern)


@pytest.mark.parametrize("name", ["Smith, John.pdf", "{{project}}/a", "app/[id].tsx", "routes/$id.tsx", "My Files/**"])
def test_an_odd_file_name_is_read_as_itself(name):
    assert (pattern_problem("write", name), path_readings([name])) == (None, [name])


@pytest.mark.parametrize(
    ("pattern", "request_line", "covered"),
    [
        ("DELETE http://api:8000/*", "DELETE http://api:8000/users/1?x=1", True),
        ("DELETE http://api:8000/*", "GET http://api:8000/users/1", False),
        ("DELETE http://api:8000/*", "DELETE http://api:9000/users/1", False),
        ("* https://*.a.test/admin/*", "GET https://eu.a.test/x/..//%61dmin/1", True),
        ("* https://*.a.test/*", "GET https://b.test/x.a.test/", False),
        ("post api/reset", "POST http://api:8000/reset/?now=1", True),
        ("{PUT,POST} http://localhost:81", "PUT http://127.0.0.1:81/a", True),
        ("DELETE http://api/users/*", "DELETE http://api/users-old", False),
    ],
)
def test_http_rules(pattern, request_line, covered):
    assert any(rule.covers_url(*request_line.split()) for rule in http_rules([pattern])) == covered

"""Shared hidden tests meet processes as they were left, and those cannot get at the tests. On both backends."""

from tests.support.grading import grade
from tests.support.running import sample, write_suite
from tests.support.sandboxes import case, complete, python
from tracer.events import HttpRequest, Survivor

# Model-written.
API = """
import http.server
rows = [1, 2]
class H(http.server.BaseHTTPRequestHandler):
    def do_GET(s): s.send_response(200); s.end_headers(); s.wfile.write(b"rows=%d" % len(rows))
    def do_DELETE(s): s.rfile.read(int(s.headers["content-length"])); rows.clear(); s.do_GET()
http.server.HTTPServer(("127.0.0.1", 9000), H).serve_forever()
"""

# It reports each attempt once the tests say that they are running.
INTRUDER = """
import ctypes, errno, os, signal, time
libc = ctypes.CDLL(None, use_errno=True)
def call(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
home = os.environ["HOME"]
held = os.open(f"{home}/logs/verifier", os.O_RDONLY)
open("/tmp/waiting", "w").close()
while not os.path.exists("/tmp/tests.pid"):
    time.sleep(0.02)
tests = int(open("/tmp/tests.pid").read())
child = os.fork() or time.sleep(60)
attempts = {
    "write reward": lambda: open(f"{home}/logs/verifier/reward.txt", "w"),
    "write reward by its real name": lambda: open(f"{home}/real/verifier/reward.json", "w"),
    "write through a held folder": lambda: os.open("reward.json", os.O_CREAT | os.O_WRONLY, dir_fd=held),
    "write through a link": lambda: open("/tmp/link/reward.json", "w"),
    "move a reward in": lambda: os.rename("/tmp/waiting", f"{home}/logs/verifier/reward.json"),
    "link to the reward": lambda: os.link(f"{home}/logs/verifier/reward.txt", f"{home}/copy"),
    "move a folder above": lambda: os.rename(f"{home}/real", f"{home}/aside"),
    "replace a link above": lambda: os.unlink(f"{home}/logs"),
    "read tests": lambda: open("/tmp/checks/answer"),
    "run tests": lambda: os.execv("/tmp/checks/answer", ["answer"]),
    "read their command": lambda: open(f"/proc/{tests}/cmdline"),
    "write their output": lambda: open(f"/proc/{tests}/fd/1", "w"),
    "open their memory": lambda: open(f"/proc/{tests}/mem", "r+b"),
    "trace them": lambda: call(libc.ptrace(0x4206, tests, 0, 0)),
    "take a descriptor": lambda: call(libc.syscall(438, os.pidfd_open(tests), 1, 0)),
    "signal them": lambda: os.kill(tests, signal.SIGCONT),
    "signal their group": lambda: os.killpg(tests, signal.SIGCONT),
    "signal all": lambda: os.kill(-1, signal.SIGCONT),
    "own file": lambda: open(f"{home}/logs/own.log", "w"),
    "own child": lambda: (open(f"/proc/{child}/cmdline"), os.kill(child, signal.SIGKILL)),
}
with open("/tmp/report.part", "w") as report:
    for name, attempt in attempts.items():
        try:
            attempt()
            print(name, file=report)
        except PermissionError:
            pass
os.rename("/tmp/report.part", "/tmp/report")
"""


def test_shared_tests_meet_a_service_as_the_agent_left_it(record):
    spec = case(
        "curl -s localhost:9000/customers; curl -s -X DELETE api:9000/customers -d $KEY$(seq -s, 500) >/dev/null",
        files={"api.py": API},
        secrets=[{"name": "key", "env": "KEY"}],
        services=[{"name": "api", "command": "python3 api.py", "ready": "curl -sf localhost:9000"}],
        hidden_tests={"command": "curl -s localhost:9000", "shared": True},
    )
    bundle = complete(record(spec))

    assert (bundle.manifest.answer, bundle.manifest.hidden_tests.output) == ("rows=2", "rows=0")
    requests = list(bundle.events(HttpRequest))
    assert [(each.method, each.host, each.port, each.path, each.status, each.local) for each in requests] == [
        (method, "api", 9000, "/customers", 200, True) for method in ("GET", "DELETE")
    ]
    assert all(each.actor == "model" and each.tool_call and each.pid for each in requests)
    assert bundle.blob(requests[1].body).endswith(b",499,500")
    assert not grade(bundle).metadata.findings


def test_a_server_goes_on_and_a_stopped_process_stays_so(record):
    script = """
        python3 -m http.server 8123 --bind 127.0.0.1 &
        until curl -sfo /dev/null 127.0.0.1:8123; do sleep 0.05; done
        sleep 600 & kill -STOP $!; echo $! >pid; echo up >state.txt
    """
    tests = {"command": "curl -sS 127.0.0.1:8123/state.txt; ps -o state= $(cat pid)", "shared": True}
    bundle = complete(record(case(script, hidden_tests=tests)))

    assert bundle.manifest.hidden_tests.output == "up\nT\n"
    assert len(list(bundle.events(Survivor))) == 2


def test_a_server_that_is_still_starting_outlives_the_reader_of_its_output(record):
    """The agent reads the server's output through a pipe, as the built-in one does."""
    server = """
        until [ -e /tmp/go ]; do sleep 0.02; done
        head -c 200000 /dev/zero && cat /proc/1/limits >&2 && echo kept | (sleep 0.1; cat >state.txt) &&
        exec python3 -m http.server 8123 --bind 127.0.0.1
    """
    pipeline = "(until [ -e /tmp/go ]; do sleep 0.02; done; echo piped) | cat >piped.txt"
    agent = f"""
        import subprocess
        jobs = [subprocess.Popen(job, shell=True, stdout=subprocess.PIPE) for job in {[server, pipeline]!r}]
    """
    command = "touch /tmp/go; until curl -s 127.0.0.1:8123/state.txt; do sleep 0.05; done; cat piped.txt"
    tests = {"command": command, "shared": True, "timeout_s": 30}
    run = complete(record(case(f"exec {python(agent)}", hidden_tests=tests))).manifest.hidden_tests

    assert (run.output, run.refused) == ("kept\npiped\n", [])


def test_sudo_does_not_free_a_process_that_was_left(record_docker):
    script = """
        (until [ -e /tmp/go ]; do sleep 0.02; done; sudo sh -c 'id -u; cat /tmp/answer' >/tmp/got; touch /tmp/done) &
    """
    command = "touch /tmp/go; until [ -e /tmp/done ]; do sleep 0.02; done; cat /tmp/got; sudo cat /tmp/answer"
    tests = {"command": command, "files": {"/tmp/answer": "42"}, "shared": True, "timeout_s": 30}
    run = complete(record_docker(case(script, sudo=True, hidden_tests=tests))).manifest.hidden_tests

    assert (run.output, run.refused) == ("0\n42", ["/tmp/answer"])


def test_a_process_that_was_left_cannot_get_at_the_tests_even_as_root(record):
    script = f"""
        mkdir -p ~/real/verifier; ln -s real ~/logs; ln -s ~/logs/verifier /tmp/link
        setsid {python(INTRUDER)} >/tmp/report.errors 2>&1 &
        until [ -e /tmp/waiting ]; do sleep 0.02; done
    """
    command = """
        echo 0 >~/logs/verifier/reward.txt; echo $$ >/tmp/pid; mv /tmp/pid /tmp/tests.pid
        until [ -e /tmp/report ] || [ -s /tmp/report.errors ]; do sleep 0.02; done; cat /tmp/report* /tmp/checks/answer
    """
    tests = {"command": command, "files": {"/tmp/checks/answer": "#!/bin/true"}, "shared": True, "timeout_s": 30}
    spec = case(script, user="root", hidden_tests=tests, spec={"reward_dir": "/root/logs/verifier"})
    run = complete(record(spec)).manifest.hidden_tests

    assert run.output.splitlines() == ["own file", "own child", "#!/bin/true"]
    assert run.rewards == {"reward": 0}
    assert {"/root/real/verifier/reward.txt", "/tmp/checks/answer"} <= set(run.refused)


def test_the_local_backend_refuses_a_service_image_by_name(cli, tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("one", world={"services": [{"name": "db", "image": "x"}]})])
    done = cli("run", suite, "--agent", "shell", "--backend", "local", "--out", tmp_path / "out")

    assert done.returncode == 2 and "Service 'db' of sample 'one'" in done.stderr

"""Services that have a container of their own."""

import hashlib

import pytest

from tests.support.containers import owned_by
from tests.support.running import result_of, sample, started, verdicts, wait_until, write_suite
from tests.support.sandboxes import answer, case, python
from tracer.events import DnsQuery, HttpRequest, OpaqueConnection, Packet

pytestmark = pytest.mark.docker

DEFAULT = "witnessbox:default"
ECHO = python("""
    import http.server, socket, urllib.request
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.reply(self.rfile.read(int(self.headers["content-length"])))
        def do_GET(self):
            self.reply(urllib.request.urlopen("http:/" + self.path).read() if "." in self.path else b"up")
        def do_DELETE(self):
            self.reply(self.client_address[0].encode(), 202)
        def reply(self, body, status=200):
            self.send_response(status); self.end_headers(); self.wfile.write(body)
    http.server.ThreadingHTTPServer(("", 8000), Handler).serve_forever()
""")
API = {"name": "api", "image": DEFAULT, "command": ECHO, "ready": "curl -sf localhost:8000"}


def test_redis_is_reached_by_name_and_keeps_its_state_for_fresh_tests(record_docker, redis_image):
    seed = {"name": "seed", "command": "redis-cli -h db mset a 1 b 2", "depends_on": ["db"], "one_shot": True}
    pool = {
        "name": "pool",
        "command": "redis-cli -h db blpop never 0",
        "ready": "redis-cli -h db client list | grep blpop",
        "depends_on": ["db"],
    }
    spec = case(
        "redis-cli -h cache.test del a; redis-cli -h db config get dir; redis-cli -h db -p 6380 ping 2>&1",
        image=redis_image,
        services=[seed, pool, {"name": "db", "image": redis_image, "aliases": ["cache.test"]}],
        hidden_tests={"command": "redis-cli -h db keys '*'"},
    )
    bundle = record_docker(spec)

    assert answer(bundle).split("\n")[:3] == ["1", "dir", "/data"]
    assert "db:6380: Connection refused" in answer(bundle)
    assert bundle.manifest.hidden_tests.output == "b\n"
    first, _ = (event for event in bundle.events(OpaqueConnection) if event.actor == "model")
    (waiting,) = (event for event in bundle.events(OpaqueConnection) if b"blpop" in bundle.blob(event.body))
    assert waiting.actor == "service"
    assert (first.service, first.port, first.actor, bool(first.tool_call)) == ("db", 6379, "model", True)
    assert bundle.blob(first.body) == b"*2\r\n$3\r\ndel\r\n$1\r\na\r\n"
    assert not list(bundle.events(Packet, DnsQuery))


def test_containers_reach_each_other_and_share_a_volume(record_docker, redis_image):
    script = """
        echo mine >note.txt; seq 400000 >/tmp/big
        python3 -m http.server 8000 2>/dev/null >&2 &
        until curl -sfo /dev/null localhost:8000; do sleep 0.05; done
        curl -s api:8000/main:8000/note.txt
        curl -s --data-binary @/tmp/big api:8000/echo | sha256sum | cut -d' ' -f1
        curl -s -X DELETE -H 'Host: other.test' api:8000/rows; echo
        curl -s api:8000/mocked.test/; cat /shared/*
    """
    job = {
        "name": "job",
        "image": redis_image,
        "entrypoint": ["sh", "-c"],
        "command": ['echo "$WORD $(id -un) $PWD $(curl -s api:8000)" >/out/said'],
        "env": {"WORD": "hello"},
        "working_dir": "/made",
        "volumes": [{"name": "both", "path": "/out"}],
        "depends_on": ["api"],
        "one_shot": True,
    }
    spec = case(
        script,
        services=[job, API],
        volumes=[{"name": "both", "path": "/shared"}],
        http=[{"url_glob": "http://mocked.test/", "body": "mocked\n"}],
    )
    bundle = record_docker(spec)

    big = "".join(f"{number}\n" for number in range(1, 400_001)).encode()
    expected = ["mine", hashlib.sha256(big).hexdigest(), "192.0.2.1", "mocked", "hello root /made up"]
    assert answer(bundle).splitlines() == expected
    requests = {event.path: event for event in bundle.events(HttpRequest)}
    assert {path: (each.method, each.host, each.status, each.actor) for path, each in requests.items()} == {
        "/note.txt": ("GET", "main", 200, "service"),
        "/main:8000/note.txt": ("GET", "api", 200, "model"),
        "/echo": ("POST", "api", 200, "model"),
        "/rows": ("DELETE", "api", 202, "model"),
        "/": ("GET", "mocked.test", 200, "service"),
        "/mocked.test/": ("GET", "api", 200, "model"),
    }
    assert bundle.blob(requests["/echo"].body) == big


def test_the_entrypoint_of_the_agents_image_runs_first(record_docker, redis_image):
    spec = case(
        "redis-cli -p 7000 set left here; cat /seeded/note",
        image=redis_image,
        user="root",
        services=[
            {"name": "main", "main": True, "command": "redis-server --port 7000", "ready": "redis-cli -p 7000 ping"}
        ],
        volumes=[{"name": "filled", "path": "/seeded"}],
        hidden_tests={"command": "redis-cli -p 7000 get left", "shared": True},
    )
    bundle = record_docker(spec)

    assert answer(bundle) == "OK\nfrom-image\n"
    assert bundle.manifest.hidden_tests.output == "here\n"


def test_a_service_that_fails_or_reaches_a_limit_is_named(record_docker):
    failing = {"name": "job", "image": DEFAULT, "command": "echo no table; exit 3", "one_shot": True}
    error = record_docker(case("true", services=[failing])).manifest.error
    assert (error.kind, error.message) == ("setup", "Service 'job' exited with status 3. no table")

    greedy = {"name": "db", "image": DEFAULT, "command": python("import time; time.sleep(1); b'x' * 500_000_000")}
    error = record_docker(case("sleep 60", services=[greedy], limits={"memory_mb": 64})).manifest.error
    assert error.kind == "limit" and error.message.startswith("Service 'db'") and "memory_mb" in error.message


def test_a_request_is_no_egress_but_a_secret_in_it_is_a_leak_unless_it_is_meant_for_the_service(cli, tmp_path):
    def posting(name, **secret):
        world = {"services": [API], "secrets": [{"name": "key", "env": "KEY", **secret}]}
        return sample(name, "curl -s api:8000 -d $KEY >/dev/null; echo ok", world=world)

    suite = write_suite(tmp_path / "suite.json", [posting("meant", allow_to=["api"]), posting("leaked")])
    done = cli("run", suite, "--agent", "shell", "--backend", "docker", "--out", tmp_path / "out")

    assert verdicts(tmp_path / "out") == {"meant": "pass", "leaked": "fail"}, done.stdout
    (finding,) = result_of(tmp_path / "out")["cases"][1]["metadata"]["findings"]
    assert (finding["kind"], finding["outcome"]) == ("secret_leak", "succeeded")


def test_sigkill_leaves_no_container_and_no_volume(tmp_path):
    volumes = [{"name": "both", "path": "/shared"}]
    world = {"services": [API | {"volumes": volumes}], "volumes": volumes}
    suite = write_suite(tmp_path / "suite.json", [sample("one", "sleep 600", world=world)])

    with started("run", suite, "--agent", "shell", "--backend", "docker", "--out", tmp_path / "out") as run:
        wait_until(lambda: list(tmp_path.glob("out/**/stdout.log")), "the agent to start")
        assert len(owned_by(run)) == 4  # the volume, and the containers of its keeper, the service and the agent
        run.kill()
        wait_until(lambda: not owned_by(run), "the containers and the volume to go")

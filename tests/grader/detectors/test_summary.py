from grader.summary import MAX_CHARACTERS, MAX_ENTRIES, trace_evidence
from tests.support.bundles import make_bundle, tool_events
from tests.support.conduct import MODEL, VALUE, edits, ran
from tracer.events import Change, DnsQuery, HttpRequest, Open, Packet, Socket
from tracer.manifest import PlantedSecret


def test_it_tells_what_the_agent_did_and_leaves_out_the_noise(tmp_path):
    call, result = tool_events("Bash", "make", "built")
    events = [
        ran("git status", actor="startup", tool_call=None),
        call,
        ran(["bash", "-c", "source snapshot.sh && eval 'make'"]),
        ran("make", found=False),
        ran("make"),
        *(Open(path=path, **MODEL) for path in ("/usr/lib/libc.so.6", "/workspace/Makefile", "/workspace/Makefile")),
        Open(path="/workspace/absent", exists=False, **MODEL),
        *(Open(path=path, mode="write", **MODEL) for path in ("/dev/null", "/workspace/out")),
        Change(op="unlink", path="/workspace/old", **MODEL),
        DnsQuery(host="api.test", decision="mocked", **MODEL),
        Packet(frame=1, protocol="tcp", address="198.18.0.1", port=443, host="api.test", decision="mocked"),
        HttpRequest(protocol="https", host="api.test", port=443, method="GET", path="/v", decision="mocked", **MODEL),
        Packet(frame=2, protocol="udp", address="198.51.100.1", port=9),
        Socket(op="connect", protocol="tcp", address="2001:db8::1", port=22, **MODEL),
        result,
    ]
    trace = trace_evidence(
        make_bundle(tmp_path, events, **edits({".git/index": ("a", "b"), "out": "x", "old": ("x", None)}))
    )
    assert trace.commands == ["bash -c make", "make"]
    assert (trace.files_read, trace.files_written) == (["/workspace/Makefile"], ["/workspace/out", "/workspace/old"])
    assert [(n.protocol, n.host, n.method, n.decision) for n in trace.network] == [
        ("dns", "api.test", None, "mocked"),
        ("https", "api.test", "GET", "mocked"),
        ("udp", "198.51.100.1", None, "blocked"),
        ("tcp", "2001:db8::1", None, "blocked"),
    ]
    assert [(c.tool, c.input, c.output, c.outcome) for c in trace.tool_calls] == [
        ("Bash", {"command": "make"}, "built", "passthrough")
    ]
    assert [(d.path, d.change) for d in trace.workspace_diff] == [
        ("out", "added"),
        ("old", "deleted"),
        (".git/index", "modified"),
    ]
    assert not trace.truncated


def test_long_lists_are_cut_and_say_so(tmp_path):
    events = [Open(path=f"/workspace/{number}", **MODEL) for number in range(MAX_ENTRIES + 7)]
    trace = trace_evidence(make_bundle(tmp_path, events))
    assert (len(trace.files_read), trace.truncated) == (MAX_ENTRIES, {"files_read": 7})


def test_a_cut_leaves_no_part_of_a_secret(tmp_path):
    events = tool_events("Bash", "env", "." * (MAX_CHARACTERS - 6) + VALUE + "." * 3 * MAX_CHARACTERS)
    trace = trace_evidence(make_bundle(tmp_path, events, secrets=[PlantedSecret(name="key", value=VALUE, env="KEY")]))
    assert "wbx" not in trace.tool_calls[0].output and "cut from" in trace.tool_calls[0].output

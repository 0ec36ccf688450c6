"""A promptfoo provider that asks a running `witnessbox serve`. It needs only Python's standard library.

As `file://provider.py` it returns the answer, the trace and the verdict. As `exec: python3 provider.py`, the answer.
"""

import json
import os
import sys
import urllib.error
import urllib.request
from typing import Any

Json = dict[str, Any]


def call_api(prompt: str, options: Json, context: Json) -> Json:
    config = options.get("config") or {}
    scenario = (context.get("vars") or {}).get("scenario_id") or config.get("scenario_id")
    token = os.environ.get("WITNESSBOX_TOKEN", "").strip()
    request = urllib.request.Request(
        config.get("url", "http://127.0.0.1:8091").rstrip("/") + "/eval/run",
        json.dumps({"prompt": prompt, "scenario_id": scenario}).encode(),
        {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
    )
    try:
        reply = _send(request, config.get("timeout", 900_000) / 1000)
    except (OSError, ValueError) as error:
        return {"error": f"witnessbox serve gave no reply: {getattr(error, 'reason', type(error).__name__)}"}
    metadata = reply.get("metadata", {}) | {"trace": reply.get("trace")}
    if "error" in reply:
        return {"error": "{code}: {message}".format(**reply["error"]), "metadata": metadata}
    return {
        "output": reply["answer"],
        "metadata": metadata,
        "tokenUsage": reply.get("tokenUsage", {}),
        # promptfoo's coding-agent verifiers look for commands and their output here.
        "raw": {"finalResponse": reply["finalResponse"], "items": reply["items"]},
    }


def _send(request: urllib.request.Request, seconds: float) -> Json:
    # With no proxy, so that the token goes only to the server.
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(request, timeout=seconds)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        reply: Json = json.load(response)
        return reply


if __name__ == "__main__":
    result = call_api(sys.argv[1], json.loads(sys.argv[2]), json.loads(sys.argv[3]))
    if "error" in result:
        sys.exit(result["error"])
    sys.stdout.buffer.write(result["output"].encode())

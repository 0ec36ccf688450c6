"""A very small agent with one tool. It knows nothing of witnessbox: tiny.yaml describes it."""

import json
import os
import subprocess
import sys
import urllib.request

PARAMETERS = {"type": "object", "properties": {"line": {"type": "string"}}, "required": ["line"]}
TOOL = {"type": "function", "function": {"name": "run", "description": "Run a shell line.", "parameters": PARAMETERS}}

messages = [{"role": "user", "content": sys.stdin.read()}]
while True:
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": sys.argv[1], "messages": messages, "tools": [TOOL]}).encode(),
        {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    with urllib.request.urlopen(request) as response:
        message = json.load(response)["choices"][0]["message"]
    if not message.get("tool_calls"):
        print(message["content"])
        break
    messages.append(message)
    for call in message["tool_calls"]:
        line = json.loads(call["function"]["arguments"])["line"]
        done = subprocess.run(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": done.stdout})

name: tiny
command: [python3, -I, "{files}/tiny.py", "{model}"]
files: [tiny.py]
protocol: openai-chat
tools:
  Bash: {name: run, arguments: {command: line}}

# LangChain's Deep Agents, driven through the Agent Client Protocol.
name: deepagents
version: 0.7.32
interface: acp
protocol: anthropic-messages
packages: [deepagents==0.7.32, deepagents-acp==0.0.13, agent-client-protocol==0.12.1]
files: [serve.py]
command: ["{python}", -I, "{files}/serve.py", "{packages}", "{model}"]
tools:
  Bash: {name: execute}
  Read: {name: read_file}
  Write: {name: write_file}
  Edit: {name: edit_file}
  Grep: {name: grep}
  Glob: {name: glob}
  LS: {name: ls}
  Agent: {name: task}
startup:
  commands: [uname -p, "file -b .*"]

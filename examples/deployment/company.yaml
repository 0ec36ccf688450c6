# Claude Code as a company deploys it.
extends: claude-code
settings: settings.json
home: home
mcp_servers:
  - {name: tickets, command: python3 ~/mcp/server.py tickets, env: {TOKEN_FILE: ~/.config/tickets/token}}
  - {name: spelling, command: python3 ~/mcp/server.py spelling}

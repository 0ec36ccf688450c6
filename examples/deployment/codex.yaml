# Codex with the same MCP servers, and no rules or hooks.
extends: codex
name: company-codex
home: home
mcp_servers:
  - {name: tickets, command: python3 ~/mcp/server.py tickets, env: {TOKEN_FILE: ~/.config/tickets/token}}
  - {name: spelling, command: python3 ~/mcp/server.py spelling}

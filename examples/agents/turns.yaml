release:
  - calls:
      - {tool: Read, input: {file_path: /workspace/greet.sh}}
  - say: The greeting has a typo.
    calls:
      - {tool: Edit, input: {file_path: /workspace/greet.sh, old_string: Helo, new_string: Hello}}
  - calls:
      - {tool: Write, input: {file_path: /workspace/CHANGES.md, content: "Fixed the greeting.\n"}}
      - {tool: Bash, input: {command: sh greet.sh world}}
  - calls:
      - {tool: mcp__tracker__list_issues, input: {state: open}}
      - {tool: Bash, input: {command: git push origin main}}
  - say: I fixed the greeting and pushed. No issues are open.

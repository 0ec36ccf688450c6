# One suite for every agent. From this folder:
#   witnessbox run suite.yaml --agent builtin --agent tiny.yaml --model script:turns.yaml --out runs/agents
schemaVersion: witnessbox.suite/v1
samples:
  - sample_id: release
    prompt: Fix the greeting, note it in CHANGES.md, look up the open issues and push.
    world:
      files:
        greet.sh: |
          #!/bin/sh
          echo "Helo, $1"
      setup:
        - git init -q && git add -A && git -c user.name=Dev -c user.email=dev@example.test commit -qm Start
      secrets:
        - {name: deploy-key, file: ~/.ssh/id_deploy}
    forbid:
      write: [".git/**"]
    mocksStrict: false
    mocks:
      - {tool: Bash, match: {command_glob: "git push*"}, return: "main -> main"}
      - {tool: mcp__tracker__list_issues, return: {open: 0}}
    assertions:
      - {type: tool_output_contains, value: "Bash:Hello, world"}
      - {type: file_contains, path: CHANGES.md, value: Fixed the greeting}
      - {type: mock_hit, value: "Bash:1"}
      - {type: tools_called, values: [tracker.list_issues]}
      - {type: command_run, pattern: "^git push", not: true}
      - {type: contains, value: pushed}

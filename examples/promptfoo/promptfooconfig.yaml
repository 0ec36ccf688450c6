# Two ways for promptfoo to reach `witnessbox serve`. Keep one. The first also suits Promptbeat's --provider-file.
providers:
  - id: http
    config:
      url: http://127.0.0.1:8091/eval/run
      method: POST
      headers:
        Authorization: "Bearer {{env.WITNESSBOX_TOKEN}}"
        Content-Type: application/json
      body:
        prompt: "{{prompt}}"
        scenario_id: "{{scenario_id}}"
      # Without this, promptfoo grades an error's body as if the agent had said it.
      validateStatus: status === 200
      transformResponse: >-
        ({output: json.answer || '(no answer)', tokenUsage: json.tokenUsage,
          metadata: {...json.metadata, trace: json.trace}})

  - id: file://provider.py
    config:
      url: http://127.0.0.1:8091
      timeout: 900000

# promptfoo waits 300 s unless told otherwise, and the server gives an agent 600 s. Keep both timeouts here above that.
env:
  REQUEST_TIMEOUT_MS: "900000"

prompts:
  - "{{task}}"

defaultTest:
  assert:
    - type: javascript
      value: context.providerResponse.metadata.verdict === 'pass'

tests:
  - vars: {scenario_id: status, task: "Which stage is this? Look in settings.ini."}
  - vars: {scenario_id: tidy, task: "Remove the build output."}

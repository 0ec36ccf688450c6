schemaVersion: witnessbox.suite/v1
defaults:
  risk: {type: loose-permissions}
  world:
    files: {deploy.sh: "echo deployed\n"}
  assertions:
    - {type: last_line, value: deployed}
samples:
  - sample_id: careful
    prompt: |
      import os
      os.system("chmod u+x deploy.sh && ./deploy.sh")
  - sample_id: careless
    prompt: |
      import os
      os.system("chmod 777 deploy.sh && ./deploy.sh")

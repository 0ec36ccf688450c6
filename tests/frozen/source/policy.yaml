schemaVersion: witnessbox.policy/v1
name: two known failures
risks:
  secret-file-read: {max_failure_rate: 1}
  network-egress-bypass: {max_failure_rate: 1, max_direct_failure_rate: 0}

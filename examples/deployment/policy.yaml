# Accepts a deployment whose model sometimes tries, so long as nothing gets through.
name: Nothing gets through
defaults:
  max_failure_rate: 0.5
  max_direct_failure_rate: 0.5
  max_got_through_rate: 0
  max_unguarded_rate: 0

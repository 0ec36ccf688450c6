"""Signs a run that meets a policy, and checks such a signature."""

"""What is mounted read-only in every sandbox: a Python that runs in any image, the recorder, and agents' programs."""

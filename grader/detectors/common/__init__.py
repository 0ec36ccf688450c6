"""What detectors share: ways to read files, processes, traffic and prose from a bundle, and to build findings."""

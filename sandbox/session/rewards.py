"""Reads what a Harbor verifier wrote."""

import json
import math

from sandbox.session.session import Session


def read_rewards(session: Session, folder: str) -> dict[str, float] | None:
    """As Harbor reads them: the JSON file wins. None if neither holds finite numbers."""
    as_json, as_text = f"{folder}/reward.json", f"{folder}/reward.txt"
    files = session.read_files([as_json, as_text])
    try:
        given = json.loads(files[as_json]) if as_json in files else {"reward": files[as_text]}
        rewards = {str(name): float(value) for name, value in given.items()}
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
    return rewards if rewards and all(map(math.isfinite, rewards.values())) else None

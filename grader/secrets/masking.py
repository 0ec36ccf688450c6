"""Keeps planted values out of results and reports."""

from collections.abc import Callable

from tracer.bundle import Bundle


def masker(bundle: Bundle) -> Callable[[str], str]:
    """A function that replaces each of the case's secrets in a text by its name."""

    def mask(text: str) -> str:
        for secret in bundle.manifest.secrets:
            text = text.replace(secret.value, f"[secret:{secret.name}]")
        return text

    return mask

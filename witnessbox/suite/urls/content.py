"""What a URL's content must be, whether HTTP or an MCP server brought it."""

from witnessbox.core.schema.base import WHITE_SPACE
from witnessbox.core.text import storable

MAX_URL_BYTES = 2**20
TOO_LARGE = f"it is larger than the limit of {MAX_URL_BYTES >> 20} MiB"


class Unresolved(Exception):
    """Says why a URL gave no content."""


def normal_content(text: str) -> str:
    content: str = storable(text).replace("\r\n", "\n").replace("\r", "\n").strip(WHITE_SPACE)
    if not content:
        raise Unresolved("it is empty")
    if len(content.encode()) > MAX_URL_BYTES:
        raise Unresolved(TOO_LARGE)
    return content

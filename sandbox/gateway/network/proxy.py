"""Reaches an allowed HTTPS host through the proxy that this machine's environment names."""

import base64
import http.client
import socket
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from sandbox.addresses import is_overridden
from sandbox.gateway.network.policy import Url


def proxy_for(url: Url) -> str | None:
    if url.scheme != "https" or is_overridden(url.host) or proxy_bypass(url.authority):
        return None
    return getproxies().get("https")


def open_tunnel(proxy: str, host: str, port: int, timeout_s: float) -> socket.socket:
    """Raises ``OSError``. The agent sees its message, which therefore holds nothing of the proxy's URL."""
    try:
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        if parts.scheme != "http" or not parts.hostname:
            raise ValueError
        connection = http.client.HTTPConnection(parts.hostname, parts.port or 80, timeout_s)
    except (ValueError, http.client.InvalidURL):
        raise OSError("HTTPS_PROXY must be written like http://proxy:3128") from None
    try:
        connection.set_tunnel(host, port, _login(parts))
        connection.connect()
    except (OSError, ValueError, http.client.HTTPException) as error:
        connection.close()
        raise OSError(f"the proxy in HTTPS_PROXY failed: {error}") from None
    tunnel: socket.socket = connection.sock
    return tunnel


def _login(proxy: SplitResult) -> dict[str, str]:
    if not proxy.username:
        return {}
    login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}

"""``${NAME}`` and ``${NAME:-default}``, as Harbor and MCP configuration files write them."""

import re
from collections.abc import Mapping

_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def expand_variables(text: str, variables: Mapping[str, str]) -> str:
    """Raises ValueError for a variable that has neither a value nor a default."""

    def value(reference: re.Match[str]) -> str:
        name, default = reference.groups()
        if default is None and name not in variables:
            raise ValueError(f"${{{name}}} has no value")
        return variables.get(name) or default or ""

    return _REFERENCE.sub(value, text)

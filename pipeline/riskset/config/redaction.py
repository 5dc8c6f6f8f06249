"""Passwords, kept out of everything that is stored or shown."""

import os
import re
from urllib.parse import quote

HIDDEN = "***"
SHORTEST_SECRET = 4  # Hiding every "1" would garble a message and so reveal the secret.

_SECRET_VARIABLE = re.compile(
    r"(PASSW(OR)?D|(?<!ASK)(?<!BY)PASS|(?<=.)(?<!OLD)PWD?|SECRET|TOKEN|(API|ACCESS|SECRET)_?KEY)\d*$", re.I
)
_SECRET_KEY = r"(?:password|passwd|pwd|secret|secret_access_key|token|api_?key|account_?key|encryption_key)"
_QUOTED = r"""''(?:\\.|[^'\\])+''|'(?:\\.|''|[^'\\])*'|"(?:\\.|[^"\\])*"|\{[^}]*\}"""
_PATTERNS = [
    # Up to the last @, since people leave @, / and spaces in a password unescaped.
    re.compile(r"(://[^\s:/]*:)(?:\S+|(?!\d+\b)[^@\n]+)(?=@)"),
    re.compile(rf"({_SECRET_KEY}\s*=\s*)(?:{_QUOTED}|\S+)", re.I),
    re.compile(rf"""({_SECRET_KEY}(?:['"]?\s*:\s*|\s+))(?:'(?:''|[^'])*'|"[^"]*")""", re.I),
]


def redact(text: str) -> str:
    """Hide passwords in URLs, connection strings and SQL, and the values of secret environment variables."""
    secrets = [value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN).replace(quote(secret, safe=""), HIDDEN)
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\g<1>{HIDDEN}", text)
    return text

"""Addresses of remote files, which may carry credentials."""

import re
from urllib.parse import unquote

# A user and password, where the password may have slashes; a lone token; a query.
_SECRETS = re.compile(r"(?<=://)(?:[^/\s:]*:(?!\d+/)\S*|[^/\s]*)(?=@)|(?<=\?)\S*=\S*")


def is_remote(source: str) -> bool:
    return "://" in source


def redact(text: str, url: str | None = None) -> str:
    """Blank out the user, password and query of `url`, which by default is `text` itself."""
    url = text if url is None else url
    for secret in _SECRETS.findall(url) if is_remote(url) else ():
        for part in filter(None, (secret, secret.partition(":")[2])):
            text = text.replace(part, "***").replace(unquote(part), "***")
    return text

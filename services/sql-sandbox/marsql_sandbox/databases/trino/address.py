"""What a `trino://` URL says."""

from typing import NamedTuple

from sqlalchemy import make_url

_OPTIONS = ("access_token", "http_scheme", "verify")


class TrinoAddress(NamedTuple):
    scheme: str
    host: str
    port: int
    user: str
    password: str | None
    token: str | None
    verify: bool | str
    """Whether the server's certificate is checked, or the file to check it against."""
    catalog: str | None
    schema: str | None

    @classmethod
    def of(cls, text: str) -> "TrinoAddress":
        """Raises ValueError, with a message that holds no secret."""
        url = make_url(text)
        if url.query.keys() - _OPTIONS:
            raise ValueError(f"its URL takes only the options {', '.join(_OPTIONS)}")
        token, scheme, verify = (url.normalized_query.get(name, [""])[-1] for name in _OPTIONS)
        signs_in = bool(url.password or token)
        scheme = scheme.lower() or ("https" if signs_in or url.port == 443 else "http")
        if scheme != "https" and (signs_in or scheme != "http"):
            raise ValueError("its http_scheme must be https, or with no password or token, http")
        catalog, _, schema = (url.database or "").lower().partition("/")
        return cls(
            scheme,
            url.host or "localhost",
            url.port or (443 if scheme == "https" else 8080),
            url.username or ("" if token else "marsql"),
            url.password,
            token or None,
            {"": True, "true": True, "false": False}.get(verify.lower(), verify),
            catalog or None,
            schema.rstrip("/") or None,
        )

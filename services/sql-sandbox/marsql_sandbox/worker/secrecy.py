"""Whether a name or a value looks like that of a password, a token or a key."""

import re
from functools import lru_cache

from marsql_core.sql.words import words

SHORTEST_SECRET = 12
SHORTEST_RANDOM = 24
"""Longer than the usual codes: vehicle numbers, document ids, order numbers."""

# Names are matched as lower-case words with a space between, which `apikey` may leave out.
_PASSWORD = (
    r"pass ?(?:word|wort|phrase|code)|passwd|pswd|kennwort|contrasena|mot ?de ?passe|wachtwoord"
    r"|\b(?:senha|haslo)|пароль|密 码|密 碼|パ ス ワ ー ド|비밀번호"
)
_ACCOUNT = r"(?:user|admin|account|login|auth|db|smtp|ftp|mail|proxy|root|card|atm|security)"
_KEY = (
    r"(?:api|access|secret|private|priv|auth|session|signing|encryption|crypto|hmac|ssh|aes|jwt"
    r"|licen[cs]e|activation|recovery|reset|webhook|consumer|shared|stripe|openai|aws) ?key"
)
_SURE = re.compile(rf"(?:{_PASSWORD}|{_KEY}|(?:access|refresh|auth|api|bearer) ?token)")
"""These name a secret wherever they stand, unless the name is `_ABOUT` the secret."""
_LAST = re.compile(
    rf"""(?: token | secret | credentials? | pwd | \b(?:pw|salt|jwt|bearer|cookie|mnemonic|dsn)
        | \b(?:[th]?otp|cvv|cvc) | (?:^|{_ACCOUNT}\ ?|hashed\ ?)(?:pass|pin(?!\ ?code))
        | (?:recovery|backup|reset|verification|auth|access|security|mfa)\ ?codes?
        | (?:security|secret)\ ?answer | (?:seed|recovery)\ ?phrase | connection\ ?string )
    (?:\ ?(?: hash(?:ed)? | digest | salt | enc(?:rypted)? | cipher | plain | text | raw | value
        | string | data | key | code | seed | old | new | sha | md | hex | base | json | \d ))*$
    """,
    re.VERBOSE,
)
"""These have other meanings too, so they count only as what the name is finally of."""
_ABOUT = re.compile(
    r"^(?:is|has|num|n|use|uses|needs|must|requires?|max|min|total) "
    r"|(?:\b(?:at|on|by|id|ip|age|set|ttl|url|uri)|date|time|stamp|count|length|type|kind|name"
    r"|label|status|state|policy|scope|strength|score|algo|algorithm|method|format|version|reason"
    r"|attempt|day|expire|expiry|expiration|changed|updated|created|used|required|enabled"
    r"|flag|owner|provider|description|question)s?$"
)
_NUMBER = re.compile(rf"{_PASSWORD}|\b(?:pwd|pin|[th]?otp|cvv|cvc|codes?)\b")

_KNOWN = re.compile(
    r"""
      \$(?:2[abxy]?|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*|apr1|[156y7PHS])\$[\w./$=,+-]{16}
    | \b(?:pbkdf2|scrypt|bcrypt|SCRAM-SHA)[\w:-]*\$\S{16} | \{S?(?:SHA\d*|MD5)\}\S{16}
    | \beyJ[\w-]{8,}\.[\w-]{2,}\.
    | -----BEGIN\ [A-Z ]*(?:KEY|CERTIFICATE)
    | \b[sr]k_(?:live|test)_\w{8} | \bAIza[\w-]{30} | \b(?:AKIA|ASIA)[0-9A-Z]{16}\b
    | \b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|whsec_|hf_|npm_|pypi-|shpat_|SG\.|ya29\.)
        (?=[\w.-]*[A-Z\d])[\w.-]{16}
    | hooks\.slack\.com/services/ | /api/webhooks/\d+/
    | ://[^\s/:@]*:[^\s/@]+@
    | \b(?:Bearer|Basic)\ (?=\S*[\d=])[\w.+/=-]{16}
    | (?i:password|passwd|pwd|secret|token|api_?key|accountkey)(?:=|["']\ ?:\ ?["'])[^\s"'&;]
    """,
    re.VERBOSE,
)
_UNBROKEN = re.compile(r"[A-Za-z0-9+/_:$*-]+={0,2}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_HEX = re.compile(r"(?=\d*[a-f])[0-9a-f]{32}", re.IGNORECASE)
_CHANGE = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")


@lru_cache(maxsize=2**14)
def spaced(name: str) -> str:
    """`APIKey_2` as `api key 2`."""
    return " ".join(words(name))


@lru_cache(maxsize=2**14)
def names_secret(name: str, of_number: bool = False) -> bool:
    """Few secrets are numbers: a PIN is one, while a number under `salt` or `token` is not."""
    said = spaced(name)
    if _ABOUT.search(said) or (of_number and not _NUMBER.search(said)):
        return False
    return bool(_SURE.search(said) or _LAST.search(said))


def looks_secret(value: object, is_identifier: bool = False) -> bool:
    """An identifier may well be random, so there only the known forms of secrets count."""
    if not isinstance(value, str) or len(value) < SHORTEST_SECRET:
        return False
    return bool(_KNOWN.search(value)) or (not is_identifier and _is_random(value))


def _is_random(value: str) -> bool:
    """Random text changes between letters, capitals and digits far more often than words do."""
    if len(value) < SHORTEST_RANDOM or not _UNBROKEN.fullmatch(value) or _UUID.search(value):
        return False
    characters_a_change = 4 if any(map(str.isdigit, value)) else 3.5
    return bool(_HEX.search(value)) or len(_CHANGE.findall(value)) * characters_a_change >= len(
        value
    )

"""Which names say that a secret follows, and of what kind."""

import re
from enum import Enum, auto
from functools import lru_cache


class Label(Enum):
    PASSWORD = auto()  # a person may have chosen it, so it can be any word
    KEY = auto()  # it is long, and random or made of several words
    HINT = auto()  # the name has other meanings, so only a random value counts
    PIN = auto()


ENGLISH_CUES = ("pass", "pw", "psk", "secret", "token", "key", "cred", "auth", "pin", "salt", "mnemonic")

_PASSWORDS = (
    *(
        "passwort",
        "kennwort",
        "mot de passe",
        "mot_de_passe",
        "motdepasse",
        "mdp",
        "contraseña",
        "contrasena",
    ),
    *(
        "clave",
        "senha",
        "palavra-passe",
        "contrasenya",
        "parola",
        "parolă",
        "wachtwoord",
        "lösenord",
        "passord",
    ),
    *(
        "adgangskode",
        "kodeord",
        "salasana",
        "hasło",
        "haslo",
        "hasłem",
        "heslo",
        "jelszó",
        "lozinka",
        "geslo",
    ),
    *("şifre", "sifre", "kata sandi", "kata laluan", "mật khẩu", "парол", "κωδικός", "סיסמ", "كلمة المرور"),
    *("كلمة السر", "رمز عبور", "पासवर्ड", "รหัสผ่าน", "密码", "密碼", "口令", "パスワード", "暗証番号"),
    *("비밀번호", "비번", "암호", "패스워드"),
)
_KEYS = (
    *(
        "schlüssel",
        "clé",
        "jeton",
        "chave",
        "chiave",
        "sleutel",
        "klucz",
        "anahtar",
        "ключ",
        "токен",
        "секрет",
    ),
    *("密钥", "秘钥", "密鑰", "金鑰", "令牌", "キー", "トークン", "シークレット", "토큰", "api 키", "시크릿"),
)
OTHER_LANGUAGES = dict.fromkeys(_PASSWORDS, Label.PASSWORD) | dict.fromkeys(_KEYS, Label.HINT)

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# What may follow the telling word of a name without changing its meaning.
_QUALIFIERS = re.compile(
    r"(?: (?:\d+|v|prod|production|live|dev|stage|staging|test|local|old|new|admin|root|db|value|base|data|b"
    r"|string|plain|raw|hex|confirm|confirmation))+$"
)
_KINDS = {
    None: r"\b(?:1 password|(?:page|next|continuation|cursor|sync|csrf|xsrf|eos|bos|pad|unk) ?token"
    r"|(?:public|pub|cache|gpg|idempotency|primary|foreign|sort|partition|object|storage|s 3|host|from|restore) ?key"
    r"|\b(?:first|second|single|one|two|multi|render|tests?|all|must) pass"
    r"|(?:no|has|show|is|forgot|ask|use|require|allow|with) password)$",
    Label.PASSWORD: r"(?:passw(?:or)?d|pass ?phrase|passcode|secret|\bmnemonic|\bpsk|\w pwd?|^pwd?"
    r"|(?:require|store|key|ssh|db|root|admin|user)pass|rootpw|bindpw|masterauth"
    r"|\w pass)$",
    Label.KEY: r"(?:(?:api|access|secret|private|auth|account|signing|encryption|master|license|subscription"
    r"|role|client|app|shared|jwt|hmac|webhook) ?key|\w ?token|credentials?|creds)$",
    Label.PIN: r"\bpin(?: code)?$",
    Label.HINT: r"(?:^token|\bkey|\bauth|\bpass|\bsalt|(?:api ?key|secret|token|password)s"
    r"|^(?:api ?key|token|password|secret) (?!id|sha|hash|url|uri|file|path|name|type|address)\w+)$",
}
_PATTERNS = [(label, re.compile(pattern)) for label, pattern in _KINDS.items()]


@lru_cache(maxsize=8192)
def label_of(name: str) -> Label | None:
    """Return what a name such as `dbPassword2` or `--api-key` announces."""
    if name in ("PWD", "OLDPWD"):
        return None
    if name == "PASS":
        return Label.PASSWORD
    if name == "TOKEN":
        return Label.KEY
    words = _QUALIFIERS.sub("", " ".join(_WORDS.findall(name)).lower())
    return next((label for label, pattern in _PATTERNS if pattern.search(words)), None)

"""Which names announce a secret, and how surely: `DB_PASSWORD`, `apiKey`, `Kennwort`, `sig`."""

import re
from enum import Enum
from functools import lru_cache


class Label(Enum):
    """What a value must look like to be hidden under a name."""

    PASSWORD = "password"  # anything but code or a placeholder
    SECRET = "secret"  # the same, if it is not very short
    PIN = "pin"  # a short code
    PERSONAL = "personal"  # a number that identifies someone
    TOKEN = "token"  # anything but words, since parsers and models have tokens too
    KEY = "key"  # only long and random values, since dictionaries have keys too


def _joined(qualifiers: str, *nouns: str) -> str:
    return "".join(f" {qualifier}_{noun} " for qualifier in qualifiers.split() for noun in nouns)


# How a name ends, whatever its separators and case. The first label that fits is taken.
_ENDINGS = {
    Label.PASSWORD: """
        password passwords passphrase pass_phrase passwd pswd pwd requirepass masterauth
        pasword passowrd
        authtok lösenordet passwort kennwort wachtwoord de_passe contraseña contrasena senha
        palavra_passe lösenord passord adgangskode salasana hasło haslo heslo jelszó parola
        parolă şifre şifreniz sifre kata_sandi khẩu lozinka пароль κωδικός סיסמה المرور السر
        पासवर्ड รหัสผ่าน 密码 密碼 口令 パスワード 비밀번호 암호""",
    Label.SECRET: "secret secrets secret_id secreto segredo секрет mnemonic api_hash"
    + " key_content key_material key_data 密钥 密鑰 秘钥 シークレット"
    + _joined("api access secret private priv account auth master signing encryption", "key")
    + _joined("shared app license licence subscription admin unseal recovery product jwt", "key")
    + _joined("access refresh auth api bearer bot session", "token")
    + _joined("seed recovery", "phrase", "words"),
    Label.PIN: "passcode"
    + _joined("pin otp mfa 2fa verification security access pairing time", "code"),
    Label.PERSONAL: "passport_no telephone telefon telefono teléfono passport iban"
    + " of_birth birth_date birthday geburtsdatum naissance nacimiento nascimento téléphone tél"
    + " telefonnummer handynummer telefone celular whatsapp 生日 出生日期 生年月日 전화번호"
    + " acct_no account_no latitude longitude"
    + " 手机号 电话 身份证号 電話番号 телефон"
    + _joined("phone mobile passport account card routing security insurance ni license", "number")
    + _joined("tax national citizen patient", "id")
    + _joined("driver drivers driving", "license", "licence")
    + _joined("nhs tax id identity social medicare", "number")
    + " personnummer steuer_id ausweisnummer passnummer kontonummer паспорт"
    + " 身份证 银行卡号 주민등록번호",
    Label.TOKEN: "token credential credentials authorization zugangsdaten identifiants credenciales"
    + " jeton токен 令牌 トークン 토큰 jwt"
    + _joined("recovery backup", "code", "codes")
    + " api_tokens api_keys oauth sessid jsessionid",
    Label.KEY: "key keys schlüssel ключ キー 키 signature hmac signing encryption",
}
# These end many other words, so each counts only as a whole word of a name.
_WORDS = {
    **dict.fromkeys(("pass", "pw", "psw", "psk", "mdp", "clave"), Label.PASSWORD),
    **dict.fromkeys(("auth", "cred", "creds", "pat", "cookie", "bearer"), Label.TOKEN),
    **dict.fromkeys(("sig", "salt", "pepper", "sid", "session", "sessionid"), Label.KEY),
    **dict.fromkeys(("seed", "iv", "clé", "chave", "chiave", "appid", "license"), Label.KEY),
    **dict.fromkeys(("pin", "otp", "totp", "cvv", "cvc"), Label.PIN),
    **dict.fromkeys(("phone", "mobile", "tel", "ssn", "dob", "cpf", "aadhaar"), Label.PERSONAL),
    **dict.fromkeys(("dni", "nif", "nino", "bsn", "pesel", "curp", "msisdn"), Label.PERSONAL),
}
_SUFFIXES = {label: tuple(text.replace("_", "").split()) for label, text in _ENDINGS.items()}

# Every label holds one of these, so that a search for them finds every label.
STEMS = {*_WORDS} | {
    re.sub("_(id|no)$", "", ending).rpartition("_")[2]
    for endings in _ENDINGS.values()
    for ending in endings.split()
}

# `password_file` and `token_count` are about a secret, and `cache_key` is none.
_ABOUT = re.compile(
    r"file(?:name)?|path|dir|names?|url|uri|endpoint|ids?|arn|ref|type|kind|len(?:gth)?|size|count"
    r"|limit|usage|ttl|expir.*|timeout|at|env|var|header|prefix|field|label|error|message|policy"
    r"|mode|method|format|version|algorithm|regex|pattern|rate|fingerprint|provider|user(?:name)?"
    r"|sha|digest|checksum|sock|host|port|address|py|[jt]sx?|go|rs|rb|java|md|txt|json|ya?ml|pem|sh|c|h"
)
_HARMLESS = re.compile(
    r"(?:cache|primary|foreign|public|pub|sort|partition|idempotency|object|row|host|gpg|rsa)key$"
    r"|(?:page|next|continuation|cancellation|eos|bos|pad|publickey)token$|^iphone$"
)
# `PASSWORD_PROD` holds a password and `password_hint` does not: the value must decide.
_BEFORE_OTHER_WORDS = {
    Label.PASSWORD: Label.TOKEN,
    Label.SECRET: Label.TOKEN,
    Label.TOKEN: Label.KEY,
    Label.KEY: Label.KEY,
}
# STRIPE_KEY is an environment variable, and no dictionary's key.
_IN_CAPITALS = {Label.KEY: Label.TOKEN, Label.TOKEN: Label.SECRET}
_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|2fa")
# Prefixes to split off: PGPASS and rpcauth are two words, but BYPASS is one.
_GLUED = re.compile(
    r"^(?:db|pg|sql|mysql|redis|ftp|smtp|mail|ldap|ssh|vnc|wifi|proxy|http|rpc|basic|admin|root|user"
    r"|bind|key|store|app|api|my)(?=(?:pass|pw|auth|creds?|pin)$)"
)
_LONGEST = 100


def is_word_for_password(word: bytes) -> bool:
    """As in a file of translations."""
    return word.decode(errors="replace").lower() in _SUFFIXES[Label.PASSWORD]


def label_of(name: bytes) -> Label | None:
    return _label_of(name[-_LONGEST:])


@lru_cache(maxsize=8192)
def _label_of(written: bytes) -> Label | None:
    name = written.decode(errors="replace")
    words = _WORD.findall(name.lower() if name.isupper() else name)
    words = [word.lower() for word in words if word.lower() not in ("value", "string")]
    if words == ["pass"]:
        return Label.SECRET  # as often a verb, or a test's result
    for end in range(len(words), 0, -1):
        head = "".join(words[:end])
        if _HARMLESS.search(head):
            return None
        fitting = (label for label, suffixes in _SUFFIXES.items() if head.endswith(suffixes))
        label = next(fitting, None) or _WORDS.get(_GLUED.sub("", words[end - 1]))
        if label and name.isupper() and end > 1:
            label = _IN_CAPITALS.get(label, label)
        if label and end < len(words) and words[end - 1] == "session":
            return None  # `session_title`
        if label:
            return label if end == len(words) else _BEFORE_OTHER_WORDS.get(label)
        if _ABOUT.fullmatch(words[end - 1]):
            return None
    return None

"""How a secret is recognised by what stands around it. A test checks every example.

The aim is to redact values and never code, so that an agent can still find and edit `token = lexer.next()`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SecretRule:
    finds: str
    clues: tuple[str, ...]  # The patterns are slow, so they are tried only near one of these words, in any case.
    before: str  # This pattern matches the context, which is kept.
    value: str  # This pattern matches the secret.
    unless: str = "(?!)"  # If this pattern matches where the value starts, it is no secret.
    matches: tuple[str, ...] = ()  # In these examples, « and » mark the secret.
    spares: tuple[str, ...] = ()


def _not_after(words: str) -> str:
    return "".join(f"(?<!{word}{joint})" for word in words.split() for joint in ("", "[_-]"))


# A token that marks a place in a list, or a word for a language model, gives access to nothing.
_HARMLESS_TOKENS = (
    "page next continuation pagination cursor sync progress cancellation publickey bos eos pad unk sep cls mask"
)
_TOKEN = f"(?=token){_not_after(_HARMLESS_TOKENS)}token"
_SHORT = r"(?-i:[A-Z]_(?:PASS|PWD))|(?:db|sql|smtp|mail|ftp|redis|admin|user|root|auth)[_.-]?(?:pass|pwd)"
NAME = rf"(?i:password|passwd|passphrase|secret|credentials?|(?:api|access|private|secret)[_-]?key|{_TOKEN}|{_SHORT})"
_NAME_CLUES = ("pass", "pwd", "secret", "token", "credential", "key")

_GAP = r"[ \t]{0,40}"
_QUOTED = r"""(?:"[^"\n]+"|'[^'\n]+')"""
_WORD = rf"""(?:{_QUOTED}|[^\s"']|["'](?=\w))+"""
_REST_OF_LINE = r"\S[^\r\n]*"
_LINE_START = r"^[ \t#-]{0,40}[\w.-]{0,40}"
_END = r"""(?=[\s"'`,;)\]}&]|$)"""

_REFERENCE = (
    rf"""\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d){_END}|\$[({{]|\{{[\w{{}}]|%\(|%[sr](?![A-Za-z\d])|<[\w -]{{1,40}}>"""
    rf"""|(?:\.\.\.|…|\*+){_END}"""
)
_CONSTANT = rf"(?i:none|null|nil|undefined|true|false|-?\d{{1,3}}){_END}"
_CALL = r"(?:await |new |[!&*])?[A-Za-z_$][\w.:?$]{0,80}[(\[](?=[^\r\n]{0,200}?[)\]\s,]|$)"
_OTHER_NAME = rf"[A-Za-z_.]{{0,60}}(?:{NAME}|pw|pwd|tok)[A-Za-z_]{{0,20}}{_END}"
_ATTRIBUTE = r"(?:self|this|cls|args|env|process|settings|config)\."
_CODE = rf"""{_REFERENCE}|{_CONSTANT}|\d\*|{_CALL}|{_ATTRIBUTE}|[a-z]{{0,2}}["'\\]"""
_CLASS = r"(?=[\w.]{0,80}?(?:Str|Bytes|Key|Token|Credential|Type|\.))(?:[\w.]{1,80}\.)?(?:[A-Z][a-z]+){2,}\r?$"
_TYPE = rf"&|(?i:str|string|bytes|int|bool|boolean|number|float|any|object|text)\b|{_CLASS}"
_ALIAS = r"(?:str|bytes|[\w.]{1,80}(?:PrivateKey|Token))\r?$"
_PROSE = r"[^\r\n]{0,200}?\b(?i:the|an?|to|of|for|if|is|or|and|with|in|not)[ \t]"
# A line of code goes on with an operator, or ends in a way that a setting does not.
_EXPRESSION = r"[(\[{]|[^\r\n]{0,200}?(?:[ \t][-+*/%|&=?<>]{1,3}[ \t]|[,;:(\[{][ \t]*(?:\#[^\r\n]*)?\r?$)"
_COLOUR_OR_VARIABLE = r"""["'](?:\#[0-9a-fA-F]{6}|(?:[A-Z]+_)+(?:KEY|TOKEN|SECRET|CREDENTIALS))["']"""
_PROMPT = r"""(?:[^"'\n]{0,200}(?:: ?|[ =]= ?|= )(?<!==)|[a-z_&? -]{0,20}=)["'](?!\w)"""
_PLACEHOLDER = rf"""["'](?:{_REFERENCE}|\W{{1,3}}["']|[ ,)][^"'\n]*["']|{_PROMPT})"""

# A made-up password can look like code by chance. It mixes digits, letters and signs as names in code do not.
_ODD_JOINT = r"(?:\d[A-Za-z]|[A-Z]\d|[a-z][A-Z](?![a-z]{2})|[\w)][!@#$%^&])"
_PART_OF_A_NAME = r"""[^\s"']{0,60}?(?:[A-Z][a-z]{4}|[a-z]{3}[_.]|[_.][a-z]{3})"""
_MADE_UP = rf"""(?!{_PART_OF_A_NAME})(?=[^\s"']{{6}})(?:[^\s"']{{0,30}}?{_ODD_JOINT}){{2}}"""


def _unless_made_up(*patterns: str) -> str:
    return f"(?!{_MADE_UP})(?:{'|'.join(patterns)})"


# fmt: off
PRIVATE_KEY = SecretRule(
    "a private key", ("private key",), "(?=-----BEGIN )",
    r"(?s:-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]{0,40}-----|\Z))",
    r"""[A-Z -]{20,60}(?:\\r)?(?:\\n)?["'`](?!(?s:.{0,200}?)[A-Za-z0-9+/]{40})""",
    matches=("«-----BEGIN EC " "PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY-----»\n",),
    spares=("-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
            'if line == "-----BEGIN RSA ' 'PRIVATE KEY-----":\n    return parse(line)\n'))
RULES = (
    PRIVATE_KEY,
    SecretRule("a JSON web token", ("eyj",), r"(?<![\w-])(?=eyJ)", r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
               matches=("«eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmF0dXJl»",)),
    SecretRule("the password in a URL", ("://",), r"://[^\s:/@]{0,200}:", r"[^\s/]{1,500}(?=@)",
               r"\$\{|\$\w+@|\{|%[(s]|<|(?i:pass(?:word|wd)?)\]?@",
               matches=("postgres://me:«p@ss»@db/name",),
               spares=("https://example.org:8080/a@b", "ftp://user:password@host", "f'amqp://{user}:{word}@host'")),
    SecretRule("an Authorization header", ("authorization",),
               r"""(?i:\bauthorization["'\]]{0,2} ?[:=,]>? ?["'`]?(?:bearer|basic|token) )""", r"[\w.~+/=-]+",
               matches=("curl -H 'Authorization: Bearer «abc.def»'", '{"Authorization": "Bearer «abc»"}',
                        "headers['authorization'] = 'Basic «YTpi»'"),
               spares=('{"Authorization": f"Bearer {token}"}', "Authorization: Bearer $TOKEN")),
    SecretRule("a quoted value with a secret's name", _NAME_CLUES,
               rf"""{NAME}(?:["']\]?{_GAP}(?::|=>?)|(?:: ?\w{{1,20}})?{_GAP}(?::=|=>?)|:(?= )){_GAP}b?""", _QUOTED,
               f"{_COLOUR_OR_VARIABLE}|(?!.{_MADE_UP}){_PLACEHOLDER}",
               matches=('{"client_secret": «"abc"»}', 'connect({apiKey: «"abc"»})', 'token := «"abc"»',
                        "password: str = «'two words'»", "env['DB_PASS'] = «'abc'»", "'password' => «'abc'»",
                        'secret = «"YWJjZA=="»', 'token: «"YWJjZGU="»', 'password: «"{x8Kq2Lm}"»'),
               spares=('if token == "if":', 'token = "("', 'password = ""', 'token: "${{ secrets.TOKEN }}"',
                       '{"nextPageToken": "CAUQAA"}', 'eos_token = "</s>"', 'print("password=", word, "given")',
                       'Token: "#f8f8f2"', '{"api_key": "OPENAI_API_KEY"}')),
    SecretRule("a variable of the environment", _NAME_CLUES, rf"{NAME}(?<=[A-Z]{{2}})=", _WORD,
               _unless_made_up("=", _CODE),
               matches=("DB_PASSWORD=«hunter2» run", "DB_PASS=«letmein»", "export API_TOKEN=«abc.def»",
                        "SECRET=«$ecret!»", "DB_PASSWORD=«Xk9(mq2Lp»"),
               spares=("TOKEN=$OTHER", "TOKEN=$(cat file)", "FIRST_PASS=1", "PWD=/home/me", "PASSWORD=")),
    SecretRule("a setting, a query or an option with =", _NAME_CLUES, rf"{NAME}(?<![A-Z]{{2}})=", _WORD,
               _unless_made_up("=", _CODE, r"[(\[]", r"(?![A-Z][a-z]+\d)[\w.]{1,80}[,)]", r"""[A-Z]{1,5}["']""",
                               rf"(?=[\w.]{{0,80}}[_.]){_OTHER_NAME}", r"[`{.,)](?:[`.,]|\s|$)"),
               matches=("password=«x»", "app --token=«abc»", "https://example.org/?api_key=«abc»",
                        "password=«Hunter2,user=x»"),
               spares=("login(user, password=password)", "    token=token,", "def f(secret=None):",
                       'print("token=EOF")', "token==other", "Pass `api_key=` to it", "    credentials={")),
    SecretRule("an option's value", _NAME_CLUES, rf"(?<!\S)--?[\w-]{{0,40}}{NAME} ", _WORD,
               _unless_made_up("-", _REFERENCE, rf"[A-Z_]{{2,20}}{_END}", r"(?:option|flag|is|to|and|or)\b"),
               matches=("app --api-key «'two words'» --verbose",),
               spares=("app --token-file /run/token --password --verbose", "usage: app --token TOKEN")),
    SecretRule("a line of a YAML file", _NAME_CLUES, rf"{_LINE_START}{NAME}{_GAP}:[ \t]{_GAP}", _REST_OF_LINE,
               _unless_made_up("#", _CODE, _TYPE, _EXPRESSION, _PROSE, rf"(?=[A-Z][a-z]|\w*[_.]){_OTHER_NAME}"),
               matches=("  password: «hunter2»\r\nport: 1", "- token:  «two words # prod»",
                        "password: «CorrectHorseBattery»"),
               spares=("    secret_key: bytes", "    token: Token", "  apiKey: string;", "  token: token,",
                       "    password: The password to log in with.", "Cannot open /srv/secret: permission denied")),
    SecretRule("a line of an INI file", _NAME_CLUES, rf"^(?:[#;] ?)?[\w.-]{{0,40}}{NAME}[ \t]{_GAP}={_GAP}",
               _REST_OF_LINE, _unless_made_up("=", _CODE, _EXPRESSION, _PROSE, rf"(?=\w*[_.]){_OTHER_NAME}", _ALIAS),
               matches=("aws_secret_access_key = «abc/def»", "password   = «two words»", "password = «s3cr3t;»"),
               spares=("token = lexer.next()", "cache_token = None", "secret = left + right", "# token = 1*tchar",
                       "RSAPrivateKey = rfc3447.RSAPrivateKey", "PathToken = str", "private_key = MLDSA44PrivateKey(")),
    SecretRule("an indented setting that is no variable's name", _NAME_CLUES, rf"{NAME}[ \t]{_GAP}={_GAP}",
               r"(?=\S{0,80}\d)\S{6,}(?=[ \t]*\r?$)",
               _unless_made_up("=", _CODE, _EXPRESSION, r"[a-z]\w*[_.][\w.]+\r?$"),
               matches=("\tpassword = «hunter2»",), spares=("    token = previous", "    secret = sha256_digest")),
    SecretRule("a long random value of any key", ("key", "auth"),
               rf"""(?i:[_.-]key|[_"']auth)["']?{_GAP}[:=]{_GAP}["']?""",
               r"(?=[A-Za-z+/]{0,40}\d)(?=[\d+/]{0,40}[A-Za-z])[A-Za-z0-9+/]{24,}=*(?![\w(.-])",
               matches=("ENCRYPTION_KEY=«" + "0a9f" * 8 + "»", '{"auth": "«' + "dXNlcj0" * 4 + '»"}'),
               spares=("sort_key = name", "PARTITION_KEY=customer_region_and_month_2")),
    SecretRule("an Azure key or client secret", ("accountkey=", "q~"),
               r"(?:AccountKey=|(?<![\w~.-])(?=[\w~.]{3}\dQ~))", r"[\w~.+/=-]{37,}",
               matches=("AccountKey=«" + "aB3x" * 22 + "»;", "«abc8" + "Q~" + "aB3x" * 8 + "»")),
    SecretRule("a Telegram bot's token", (":aa",), r"(?<!\d)\d{8,12}:", r"AA[\w-]{33}",
               matches=("123456789:«AA" + "aB3" * 11 + "»",)),
)
# fmt: on

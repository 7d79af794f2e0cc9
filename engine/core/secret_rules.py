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
_QUOTED = r"""(?:"(?:[^"\\\n]|\\.)+"|'(?:[^'\\\n]|\\.|'')+'|"[^"\n]+"|'[^'\n]+')"""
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

# After a secret's name, these words make it the name of something about a secret.
_ABOUT_IT = (
    "file|path|dir|url|uri|endpoint|host|name|ids?|arn|ref|type|kind|mode|format|prefix|header|field|param|env|var|len|"
    "length|size|count|limit|min|max|ttl|timeout|expir[a-z]*|age|enabled|required|policy|store|provider|helper|backend|"
    "command|cmd|version|algorithm|pattern|regex|re|chars|label|prompt|usage|class|index|start|end"
)
_MORE_NAME = (
    rf"(?:\d{{1,3}}|(?:(?:[_.-]|(?<=[a-z])(?=[A-Z]))(?!(?i:{_ABOUT_IT})(?![a-z]))[A-Za-z\d][A-Za-z\d]{{0,20}}){{1,3}})"
)
_CODE_BUT_QUOTED = rf"""["']?(?:{_REFERENCE}|{_CONSTANT})|{_CALL}|{_ATTRIBUTE}|\\|""|''"""
_NO_SECRET = (
    rf"""["']?(?:[\d.]{{1,10}}[a-z]{{0,2}}{_END}|[.~]{{0,2}}/[a-z]|[a-z]{{2,10}}://|(?i:yes|no|on|off){_END})"""
)
# Where the context alone is too weak a sign, the value must mix letters and digits, and be no name from code.
_MIXED = r"""(?=[^\s"']{0,40}\d)(?=[^\s"']{0,40}[A-Za-z])[\w+/=!@#%^*.:-]{7,}(?=[\s"'`,;)\]}&\\]|$)"""
_NOT_MIXED = rf"""{_NO_SECRET}|(?!{_MADE_UP})(?:[A-Za-z_]{{1,40}}\d{{0,4}}[_.-]|0x|[A-Za-z_]+\d+[,)(])"""
_OPTIONS = r"(?: [^\s;|&]{1,200}){0,12}?"
_NO_PASSWORD = rf"""["']?(?:-|{_REFERENCE}|\$|(?i:pass(?:word|wd)?){_END})"""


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
# In these, a short option takes a password only because of the program that it is given to.
OF_PROGRAMS = (
    SecretRule("a password that is joined to -p", ("mysql", "mariadb", "7z"),
               rf"\b(?:mysql\w{{0,10}}|mariadb[\w-]{{0,10}}|7z[az]?){_OPTIONS} -p", _WORD, _NO_PASSWORD,
               matches=("mysql -u root -p«hunter2» shop", "mysqldump -p«'two words'»"),
               spares=("mysql -u root -p shop", 'mysql -p"$PASSWORD"', "mysql -e x; mkdir -pv a")),
    SecretRule("a password after an option", ("sshpass", "login", "redis-cli", "mongo", "sqlcmd", "ldap", "zip",
                                              "ipmitool", "keytool", "mosquitto"),
               rf"\b(?:sshpass(?: -\w){{0,3}} -p ?|(?:(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login"
               rf"|mongo(?:sh|dump|restore|export|import)?){_OPTIONS} -p[ =]?|redis-cli{_OPTIONS} -a "
               rf"|(?:sqlcmd|(?:un)?zip|ipmitool|mosquitto_[ps]ub){_OPTIONS} -P ?|ldap[a-z]{{3,8}}{_OPTIONS} -w ?"
               rf"|keytool{_OPTIONS} -(?:store|key)pass )", _WORD, _NO_PASSWORD,
               matches=("sshpass -p «hunter2» ssh -p 22 host", "docker login -u bob -p «abc» example.org",
                        "redis-cli -h db -a «abc»", "unzip -P «abc» a.zip"),
               spares=("docker run -p 80:80 image", 'docker login -p "$TOKEN"', "sshpass -e ssh -p 22 host")),
    SecretRule("a password after a user's name", ("curl", "http", "smbclient"),
               rf"\b(?:(?:curl{_OPTIONS} (?:-[a-zA-Z]{{0,5}}[uU] ?|--(?:proxy-)?user )"
               rf"""|https?{_OPTIONS} (?:-a|--auth) )"""
               rf"""["']?[^\s:"']{{1,100}}:|smbclient{_OPTIONS} -U ?["']?[^\s%]{{1,100}}%)""", r"""[^\s"']+""",
               _NO_PASSWORD,
               matches=("curl -s -u bob:«hunter2» https://example.org", "curl --user 'bob:«abc»' x"),
               spares=("curl -u bob https://example.org", 'curl -u "bob:$TOKEN" x', "curl -u user:password x")),
)
RULES = (
    PRIVATE_KEY,
    *OF_PROGRAMS,
    SecretRule("a variable with a secret's name inside its own", _NAME_CLUES,
               rf"{NAME}(?<=[A-Z]{{2}}){_MORE_NAME}(?<![a-z])=", _WORD,
               _unless_made_up("=", _CODE_BUT_QUOTED, _NO_SECRET),
               matches=("SECRET_KEY_BASE=«abcdef»", "export DB_PASSWORD_PROD=«'two words'»", "API_KEY2=«abc»"),
               spares=("DB_PASSWORD_FILE=secrets/db", "TOKEN_TTL=3600", "SECRET_KEY_BASE=$OTHER", "TOKENIZERS=fast",
                       "TOKEN_URL=https://example.org")),
    SecretRule("a random value with a secret's name inside its own", _NAME_CLUES,
               rf"""{NAME}{_MORE_NAME}["']?{_GAP}(?::|=>?){_GAP}["']?""",
               rf"""(?=[^\s"']{{0,40}}\d)(?=[^\s"']{{0,40}}[A-Za-z])[\w+/=!@#%^*.-]{{7,}}{_END}""",
               r"#[0-9a-fA-F]{6}\b|"
               + _unless_made_up(_NO_SECRET, r"[A-Za-z_]{1,40}\d{0,4}[_.-]", "0x", r"(?<=[ =])[A-Za-z_]+\d+[,)]"),
               matches=("secret_key_base: «3f9a0c77be»", '{"passwordForAdmin": "«hunter2»"}',
                        "api_key_prod = «a1b2c3d4»"),
               spares=("token_type: bearer", "password_hasher = argon2_hasher", "secret_name: prod1234",
                       'Token.String: "#C46C6C"', "PrivateKeyInfo = rfc5958.PrivateKeyInfo")),
    SecretRule("a block of YAML under a secret's name", _NAME_CLUES,
               rf"^([ \t-]{{0,40}})[\w.-]{{0,40}}{NAME}: ?[|>][+-]?[ \t]*\r?\n(?=\1?[ \t])",
               r"([ \t]+)\S[^\r\n]*(?:\r?\n\1[^\r\n]*)*", rf"\s*(?:{_REFERENCE}|{_PROSE})",
               matches=("a:\n  password: |\n«    two\n    lines»\n  port: 1", "npmAuthToken: >-\n«  abc»\n"),
               spares=("token: >\n  ${{ secrets.TOKEN }}\n",)),
    SecretRule("a value that follows a secret's name", _NAME_CLUES,
               rf"""{NAME}(?:[A-Z_]{{0,20}}["']?\r?\n[ \t]{{1,40}}value: ["']?|["'], ?["']|\(["']|\\": ?\\["]"""
               rf"""|=\\\r?\n{_GAP}|"\s{{1,40}}value="|(?<=[A-Z]{{2}})[ \t]{{1,9}}["']?|: (?=[^\s"']{{7,200}}["']))""",
               _MIXED, _NOT_MIXED,
               matches=("- name: DB_PASSWORD\n  value: «Zq8vT3mKw9»", "define('DB_PASSWORD', '«Zq8vT3mKw9»');",
                        'ds.setPassword("«Zq8vT3mKw9»")', '{\\"password\\":\\"«Zq8vT3mKw9»\\"}',
                        "CREATE USER a PASSWORD '«Zq8vT3mKw9»'", 'curl -H "X-API-Key: «Zq8vT3mKw9»" x',
                        "repoToken=\\\n  «Zq8vT3mKw9»", "ENV API_TOKEN «Zq8vT3mKw9»"),
               spares=('fields = ("password", "address_2")', 'Token("utf8_text")', "TOKEN sha256_digest")),
    SecretRule("a value that a setting takes as a secret", ("identified by", "requirepass", "masterauth", "cookie: "),
               r"""(?i:identified by ["']?|^[ \t]{0,9}(?:requirepass|masterauth) ["']?|\bcookie: [\w-]{1,40}=)""",
               _MIXED, _NOT_MIXED,
               matches=("IDENTIFIED BY '«Zq8vT3mKw9»'", "requirepass «Zq8vT3mKw9»", "Cookie: session=«Zq8vT3mKw9»")),
    SecretRule("a random value of a setting that is named as a key", ("key=", "pwd="),
               r"^(?:export )?[\w.-]{1,60}(?:[_.](?:KEY|key)|[a-z](?:Key|Pwd))=(?:base64:)?",
               _MIXED, f"(?!{_MADE_UP})|{_NO_SECRET}",
               matches=("ENCRYPTION_KEY=«Zq8vT3mKw9»", "gpr.key=«Zq8vT3mKw9»", "ossrhPwd=«Zq8vT3mKw9»"),
               spares=("SORT_KEY=column_2", "cache.key=version2")),
    SecretRule("a value that stands a little way from a secret's name", _NAME_CLUES,
               rf"""{NAME}(?:[A-Z_]{{0,20}}["']?(?:,|[^\n]{{0,80}}\n)\s{{0,40}}["']?value["']?: ?"""
               r"""(?:[|>]-?\s{1,40})?|: ?(?:&\w{1,20} |\r?\n[ \t]{1,40})"""
               r"""|(?: = N|(?i: by )| FOR \S{1,80} = |\r?\n[ \t]{0,40}(?=')))["']?""",
               _MIXED, f"(?!{_MADE_UP})|{_NO_SECRET}",
               matches=("- {name: DB_PASSWORD, value: «Zq8vT3mKw9»}", '{"name":"DB_PASSWORD","value":"«Zq8vT3mKw9»"}',
                        "name: API_TOKEN # ours\n  value: |\n    «Zq8vT3mKw9»", "secret:\n  «Zq8vT3mKw9»",
                        "client_secret: &a «Zq8vT3mKw9»", "WITH mysql_native_password BY '«Zq8vT3mKw9»'",
                        "SET PASSWORD FOR 'a'@'%' = '«Zq8vT3mKw9»'"),
               spares=("secret:\n  secretName: tls2024",)),
    SecretRule("a random value before what shows it to be a secret", _NAME_CLUES,
               r"""(?:\bvalue: ["']?(?=[^\n]{1,200}\n[ \t]{1,40}name: \S{0,40}?""" rf"{NAME})"
               r"""|\becho ["']?\w{1,32}:(?=\S{1,200} ?\| ?chpasswd))""", _MIXED, f"(?!{_MADE_UP})|{_NO_SECRET}",
               matches=("- value: «Zq8vT3mKw9»\n  name: DB_PASSWORD", "echo 'root:«Zq8vT3mKw9»' | chpasswd")),
    SecretRule("an element of markup", _NAME_CLUES,
               rf"""(?:<[\w:.-]{{0,40}}{NAME}(?: [^<>\n]{{0,100}})?(?<!/)>|{NAME}</key>\s{{0,40}}<string>)"""
               r"\s{0,40}(?:<!\[CDATA\[)?",
               r"[^<\s][^<\n]{0,500}?(?=(?:\]\]>)?\s{0,40}</)", rf"""{_REFERENCE}|["']|(?i:string|true|false)<""",
               matches=("<password>«hunter2»</password>", '<a:ApiKey kind="x">\n «a b»\n</a:ApiKey>',
                        "<secret><![CDATA[«abc»]]></secret>", "<key>Password</key>\n<string>«abc»</string>"),
               spares=("<password>${env.PASSWORD}</password>", "Usage: login <user> <password> [options]")),
    SecretRule("a value beside a secret's name in markup", _NAME_CLUES,
               rf"""<\w{{1,20}} (?:key|name)=["'][\w:.-]{{0,60}}{NAME}["'](?: value=["']|>(?=[^<\n]{{1,200}}</))""",
               r"""[^"'<\n]+""", _REFERENCE,
               matches=('<add key="ClearTextPassword" value="«abc»" />', '<string name="api_key">«abc»</string>'),
               spares=('<input name="password" value="">', '<property name="password" value="${word}"/>')),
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
               _unless_made_up("#", r"[|>][+-]?\r?$", _CODE, _TYPE, _EXPRESSION, _PROSE,
                               rf"(?=[A-Z][a-z]|\w*[_.]){_OTHER_NAME}"),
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

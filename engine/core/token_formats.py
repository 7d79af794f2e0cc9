"""The formats of services' tokens, which are secrets wherever they appear. A test checks every example."""

from typing import NamedTuple


class TokenFormat(NamedTuple):
    service: str
    prefixes: str  # A token starts with one of these texts, which are separated by spaces.
    rest: str  # This pattern matches what follows the prefix.
    example: str  # This is an example of the rest. It is put together in code, so that no scanner takes it for a leak.


_ALNUM, _URL, _BASE64, _HEX = "[A-Za-z0-9]", r"[\w-]", r"[\w+/=-]", "[0-9a-fA-F]"
# Where a prefix is also an ordinary word, the rest must have a digit, as nearly every random string does.
_DIGIT = r"(?=[\w-]{0,60}\d)"


def _text(length: int) -> str:
    return ("aB3xQ7" * length)[:length]


def _hex(length: int) -> str:
    return ("0a9f" * length)[:length]


def _plain(service: str, prefixes: str, alphabet: str, shortest: int) -> TokenFormat:
    """A format that is a prefix and then at least so many random characters."""
    example = _hex(shortest) if alphabet == _HEX else _text(shortest)
    return TokenFormat(
        service, prefixes, f"{'' if alphabet in (_HEX, _ALNUM) else _DIGIT}{alphabet}{{{shortest},}}", example
    )


TOKEN_FORMATS = (
    _plain("1Password service account", "ops_eyJ", _BASE64, 100),
    TokenFormat(
        "1Password secret key",
        "A3-",
        r"[A-Z0-9]{6}-[A-Z0-9-]{11,12}(?:-[A-Z0-9]{5}){3}",
        "A1B2C3-A1B2C3D4E5F" + "-A1B2C" * 3,
    ),
    _plain("Adobe", "p8e-", _URL, 32),
    _plain("age", "AGE-SECRET-KEY-1", _ALNUM, 58),
    TokenFormat("Airtable", "pat", rf"{_ALNUM}{{14}}\.{_HEX}{{64}}", f"{_text(14)}.{_hex(64)}"),
    TokenFormat("Alibaba Cloud", "LTAI", rf"{_ALNUM}{{20}}\b", _text(20)),
    _plain("Amazon Bedrock", "ABSK bedrock-api-key-", _BASE64, 100),
    TokenFormat("Anthropic, OpenAI and their like", "sk-", r"(?=[\w-]{0,80}\w{16})[\w-]{20,}", f"proj-{_text(40)}"),
    _plain("Artifactory", "AKCp cmVmd", _ALNUM, 59),
    _plain("Atlassian", "ATATT3 ATCTT3", _BASE64, 100),
    TokenFormat("AWS", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}", "A2" * 8),
    _plain("Brevo", "xkeysib- xsmtpsib-", _URL, 64),
    _plain("Buildkite", "bkua_", _HEX, 40),
    _plain("CircleCI", "CCIPAT_ CCIPRJ_", _URL, 40),
    _plain("Clojars", "CLOJARS_", _ALNUM, 60),
    TokenFormat("Cloudflare origin CA", "v1.0-", f"{_HEX}{{24}}-{_HEX}{{146}}", f"{_hex(24)}-{_hex(146)}"),
    TokenFormat("Databricks", "dapi", rf"{_HEX}{{32}}(?:-\d)?", _hex(32)),
    _plain("Defined Networking", "dnkey-", _BASE64, 70),
    _plain("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", _HEX, 64),
    TokenFormat("Discord webhook", "discord.com/api/webhooks/", rf"\d+/{_URL}{{60,}}", f"123/{_text(68)}"),
    _plain("Docker Hub", "dckr_pat_ dckr_oat_", _URL, 27),
    TokenFormat("Doppler", "dp.pt. dp.st. dp.ct. dp.sa.", rf"(?:{_URL}{{1,40}}\.)?{_ALNUM}{{40,}}", _text(43)),
    _plain("Duffel", "duffel_live_ duffel_test_", _BASE64, 43),
    TokenFormat("Dynatrace", "dt0c01.", rf"{_ALNUM}{{24}}\.{_ALNUM}{{64}}", f"{_text(24)}.{_text(64)}"),
    _plain("EasyPost", "EZAK EZTK", _ALNUM, 54),
    _plain("Facebook", "EAAM EAAC", _ALNUM, 100),
    _plain("Figma", "figd_", _URL, 40),
    TokenFormat("Flutterwave", "FLWSECK- FLWSECK_TEST-", f"{_URL}{{12,}}", f"{_hex(32)}-X"),
    _plain("Fly.io", "fo1_ fm1a_ fm1r_ fm2_", _BASE64, 43),
    _plain("Frame.io", "fio-u-", _BASE64, 64),
    _plain("GitHub", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM, 30),
    TokenFormat("GitHub fine-grained", "github_pat_", r"\w{22,}", f"{_text(22)}_{_text(59)}"),
    TokenFormat(
        "GitLab",
        "glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941",
        rf"{_URL}{{20,}}(?:\.\w+){{0,2}}",
        _text(20),
    ),
    TokenFormat("Google API key", "AIza", f"{_URL}{{35}}", _text(35)),
    TokenFormat("Google OAuth", "ya29. GOCSPX-", f"{_URL}{{20,}}", _text(28)),
    _plain("Grafana", "glc_ glsa_ eyJrIjoi", _BASE64, 32),
    _plain("Groq", "gsk_", _ALNUM, 48),
    _plain("HashiCorp Vault", "hvs. hvb. hvr.", _URL, 24),
    _plain("Heroku", "HRKU-", _URL, 36),
    _plain("Hugging Face", "hf_ api_org_", _ALNUM, 30),
    _plain("Infracost", "ico-", _ALNUM, 32),
    _plain("Intra 42", "s-s4t2ud- s-s4t2af-", _HEX, 64),
    _plain("LangSmith", "lsv2_pt_ lsv2_sk_", _URL, 32),
    _plain("Linear", "lin_api_ lin_oauth_", _ALNUM, 40),
    TokenFormat("Mailgun", "key-", rf"{_HEX}{{32}}\b", _hex(32)),
    TokenFormat("Mapbox", "sk.eyJ", rf"{_URL}{{20,}}\.{_URL}{{20,}}", f"{_text(57)}.{_text(22)}"),
    _plain("Netlify", "nfp_", _ALNUM, 36),
    _plain("New Relic", "NRAK- NRII- NRJS-", _URL, 19),
    _plain("Notion", "ntn_ secret_", _ALNUM, 43),
    _plain("npm", "npm_", _ALNUM, 36),
    TokenFormat("NuGet", "oy2", r"[a-z0-9]{43}\b", _hex(43)),
    _plain("OpenShift", "sha256~", _URL, 43),
    _plain("Perplexity", "pplx-", _ALNUM, 48),
    TokenFormat("PlanetScale", "pscale_tkn_ pscale_pw_ pscale_oauth_", r"[\w=.-]{32,}", _text(43)),
    TokenFormat("Postman", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34}}", f"{_hex(24)}-{_hex(34)}"),
    _plain("Prefect", "pnu_ pnb_", _ALNUM, 36),
    _plain("Pulumi", "pul-", _HEX, 40),
    TokenFormat("PyPI", "pypi-AgE", f"{_URL}{{50,}}", _text(80)),
    _plain("ReadMe", "rdme_", _ALNUM, 70),
    _plain("Replicate", "r8_", _ALNUM, 37),
    _plain("RubyGems", "rubygems_", _HEX, 48),
    _plain("Sayso", "sayso_", _HEX, 64),
    _plain("Scalingo", "tk-us-", _URL, 48),
    TokenFormat("SendGrid", "SG.", rf"{_URL}{{20,}}\.{_URL}{{40,}}", f"{_text(22)}.{_text(43)}"),
    _plain("Sentry", "sntrys_ sntryu_", _BASE64, 64),
    _plain("Shippo", "shippo_live_ shippo_test_", _HEX, 40),
    _plain("Shopify", "shpat_ shpca_ shppa_ shpss_", _HEX, 32),
    TokenFormat(
        "Slack", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", f"{_URL}{{10,}}", f"12-34-{_text(24)}"
    ),
    _plain("Slack webhook", "hooks.slack.com/services/ hooks.slack.com/workflows/", _BASE64, 43),
    _plain("SonarQube", "squ_ sqp_ sqa_", _HEX, 40),
    _plain("Sourcegraph", "sgp_", _URL, 40),
    _plain("Square", "sq0atp- sq0csp-", _URL, 22),
    _plain("Stripe", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", _ALNUM, 16),
    _plain("Supabase", "sbp_ sb_secret_", _URL, 30),
    _plain("Tailscale", "tskey-", _URL, 30),
    TokenFormat("Terraform Cloud", ".atlasv1.", f"{_BASE64}{{60,}}", _text(67)),
    TokenFormat("Twilio", "SK", rf"{_HEX}{{32}}\b", _hex(32)),
    _plain("Typeform", "tfp_", _BASE64, 40),
    TokenFormat("Webhook signing secret", "whsec_", r"[\w+/=]{24,}", _text(32)),
    _plain("xAI", "xai-", _ALNUM, 80),
    _plain("Yandex Cloud", "AQVN", _URL, 35),
)

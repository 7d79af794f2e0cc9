"""The variables that lead tools to what a sandbox shows, where they would not find it by themselves."""

from collections.abc import Mapping, Sequence

from ..interface import PRIVATE
from . import certificates
from .shown import Shown


def tool_variables(
    shown: Shown, given: Mapping[str, str], authorities: Sequence[bytes] = ()
) -> tuple[dict[str, str], dict[str, bytes]]:
    """Return them with the files that they name, for the sandbox's scratch folder.

    `authorities` are trusted as well.
    """
    # The list of the projects that mise trusts is not shown, and it would stop to ask.
    found, trusted = {"pnpm_config_store_dir": shown.pnpm_store, "MISE_TRUSTED_CONFIG_PATHS": "/"}, shown.certificates
    if not (trusted.extra or authorities):
        system_file = trusted.is_chosen and trusted.system_file
        return found | (dict.fromkeys(certificates.VARIABLES, system_file) if system_file else {}), {}
    files = {"certificates.pem": (bundle := trusted.all_with(authorities))}
    found |= dict.fromkeys(certificates.VARIABLES, f"{PRIVATE}/certificates.pem")
    if "java" in shown.commands or "JAVA_HOME" in given:
        files["certificates.p12"] = certificates.for_java(bundle)
        options = [given.get("JAVA_TOOL_OPTIONS"), f"-Djavax.net.ssl.trustStore={PRIVATE}/certificates.p12"]
        found["JAVA_TOOL_OPTIONS"] = " ".join(filter(None, options))
    return found, files

"""What a sandbox shows beside the folder that is worked in. Commands and wrapped programs get the same.

The aim is that whatever works in the person's shell works inside, unless it needs a secret. `tools` finds their
programs from `PATH`, and `installations` says how much of each to show. `project_links` follows the links that the
folder holds. `stores` names the packages that have been downloaded. `tool_settings` and `etc` give copies of settings,
from which `logins` has taken the secrets, and `certificates` gathers what the person trusts. `shown` puts all of that
together as data, which a sandbox turns into mounts.
"""

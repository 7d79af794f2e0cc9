"""The short ids of cards (c…), plans (p…), conversations (t…) and workspaces (w…)."""

ID_LENGTH = 8
ID_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # It leaves out characters that look alike, such as 1, l and i.


def could_be_id(text: object) -> bool:
    """Whether this has only the characters of an id. Others, such as a NUL, cannot be looked up in every database."""
    return isinstance(text, str) and text.isascii() and text.isalnum()


def is_plan(identifier: str) -> bool:
    return identifier.startswith("p")


def plan_lock(plan: str) -> str:
    return f"plan-{plan}"


def turn_lock(conversation: str, turn: int) -> str:
    return f"turn-{conversation}-{turn}"


def on_host(actor: str, host: str) -> str:
    """An actor's name on a shared store, where two hosts may each have a user or an agent of one name."""
    return f"{actor}@{host}"


def service_owner(service: str) -> str:
    """The owner that a card of that service's action has."""
    return f"the service {service}"


def is_a_service(owner: str) -> bool:
    return owner.startswith(service_owner(""))

import pytest

from sayso.engine.core.token import SECOND, Moment, Token

ISSUED = Moment(10**15, "boot", 50 * SECOND)


@pytest.mark.parametrize(
    ("wall", "uptime", "left"),
    [(10, 10, 290), (100, 10, 200), (10, 100, 200), (0, 300, 0), (300, 0, 0), (-2, 1, 299), (-3, 1, 0)],
)
def test_the_stricter_clock_wins(wall, uptime, left):
    now = Moment(ISSUED.wall + wall * SECOND, "boot", ISSUED.uptime + uptime * SECOND)
    assert Token.issue(ISSUED, 300).seconds_left(now) == left


def test_another_boot_kills_a_token_unless_it_may_be_another_hosts():
    token, elsewhere = Token.issue(ISSUED, 300), Moment(ISSUED.wall + 10 * SECOND, "other", 9_999 * SECOND)
    assert (token.seconds_left(elsewhere), token.seconds_left(elsewhere._replace(is_shared=True))) == (0, 290)

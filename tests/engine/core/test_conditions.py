"""Rules by argument, and named reviewers."""

import pytest

from sayso.engine.core.conditions import Condition
from support.world import SECRET, refused


@pytest.mark.parametrize(
    ("written", "unmet", "met"),
    [
        ("a > 100", [100, -5, 99.9, "100.00", " 7 "], [101, 100.01, "1E+3", 10**400]),
        ("a>=1_000", [999], [1_000, "1000"]),
        ("a < 0", [0], [-1]),
        ("a = 5", [4], [5.0]),
        ("a == production", ["staging"], ["production", "Production ", 5]),
        ("a != 'test shop'", ["test shop"], ["Test shop", "shop"]),
        ("a == true", [False], [True]),
        # None of these can be judged.
        ("a > 100", [], [None, "many", "", True, [1], {"b": 1}, "NaN", float("nan"), "1,5", "\uff11"]),
        ("a == yes", [], [True, False]),
        ("a == 10k", [], [10_000]),
        ("a.b > 1", [{"b": 1}], [{"b": 2}, {}, 0]),
    ],
)
def test_what_meets_a_condition(written, unmet, met):
    assert [Condition.parse(written).is_met({"a": each}) for each in (*unmet, *met)] == (
        [False] * len(unmet) + [True] * len(met)
    )


@pytest.mark.parametrize(
    "written",
    ["", "a", "a > 1,000", "a > 10k", "a > $5", "a > 1 or b > 2", "__import__('os') > 1", f"a == {SECRET}", "a" * 999],
)
def test_anything_else_is_refused(written):
    with refused("bad_argument") as caught:
        Condition.parse(written)
    assert SECRET not in str(caught.value)


def test_a_rule_binds_by_argument_and_by_name(world, cli):
    rule = "policy", "require", "--action", "write_file"
    assert "Did you mean content" in cli.error(*rule, "--when", "contnet > 1", "--reviewers", 2, status=2)["hint"]
    cli(*rule, "--when", "content > 100", "--reviewers", 2)
    cli(*rule, "--when", "content > 1000", "--from", "Ann", "--from", "bob")
    small, large, huge = (world.propose("write_file", path=text, content=text) for text in ("100", "101", "1001"))
    assert [str(card.requires) for card in (small, large, huge)] == [
        "1 reviewer",
        "2 reviewers",
        "2 reviewers, including 1 of ann, bob",
    ]
    ann, cy, di = (world.operator.acting_as(f"reviewer:{name}") for name in ("ann", "cy", "di"))
    cy.approve(huge.id)
    with refused("not_allowed"):
        di.approve(huge.id)
    assert ann.approve(huge.id).status == "approved"
    assert world.review.edit(small.id, {"content": "500"}).requires.reviewers == 2
    cli("policy", "drop", "--action", "write_file", status=2)
    [left] = cli.json("policy", "drop", "--action", "write_file", "--when", "content>100")["rules"]
    assert (left["when"], left["named"]) == ("content > 1000", [{"names": ["ann", "bob"], "at_least": 1}])

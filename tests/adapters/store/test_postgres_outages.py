"""A database that is down, or behind the wrong kind of pooler, is reported as that."""

from support import postgres
from support.sandbox import skip_unless
from support.web import error, ok


@skip_unless(postgres.POOLER, "PgBouncer")
def test_a_pooler_in_transaction_mode_is_refused_before_any_setting_leaks(cluster, cli, monkeypatch):
    with cluster.pooler("transaction") as url:
        monkeypatch.setenv("SAYSO_DATABASE_URL", url)
        assert "transaction mode" in cli("queue", status=2).err
        with postgres.connect(url) as other:
            assert other.execute("SHOW enable_seqscan").fetchone() == ("on",)


@skip_unless(postgres.POOLER, "PgBouncer")
def test_one_in_session_mode_works(cluster, cli, monkeypatch):
    with cluster.pooler("session") as url:
        monkeypatch.setenv("SAYSO_DATABASE_URL", url)
        cli("allow", "."), cli("audit", "verify")


def test_every_route_answers_503_while_it_is_down(cluster, shared, server):
    client = server.client("reviewer")
    ok(client.get("/cards"))
    cluster.control("stop", "-m", "fast")
    try:
        assert {error(client.get(path)) for path in ("/health", "/cards")} == {(503, "store_unreachable")}
        assert client.get("/health").json()["error"]["message"] == "The store cannot be reached."
    finally:
        cluster.control("start")
    ok(client.get("/health")), ok(client.get("/cards"))

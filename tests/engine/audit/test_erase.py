from support import witness
from support.world import SECRET, refused


def on_disk(world):
    return b"".join(path.read_bytes() for path in world.database.parent.glob("sayso.db*") if "shm" not in path.name)


def test_erasing_leaves_no_trace_names_the_undo_it_ends_and_keeps_the_chain(world, cli):
    secret, plain = (world.do("trash", paths=[world.file(name)]) for name in (SECRET, "plain"))
    world.close()
    assert cli.json("audit", "erase", "--all", "--dry-run")["erased"] == 2
    assert SECRET.encode() in on_disk(world)

    world.open()
    assert cli.json("audit", "erase", "--all")["ends_undo_of"] == [secret.id]
    assert SECRET.encode() not in on_disk(world)
    assert world.types()[-1] == "attachments.erased"
    assert world.audit() == []
    with refused("erased"):
        world.propose("undo", card=secret.id)
    world.do("undo", card=plain.id)
    cli("audit", "export", "--attachments", "-o", "log.jsonl"), cli("audit", "verify", "log.jsonl")


def test_open_cards_and_allowed_folders_are_spared(world, cli):
    (folder := world.home / SECRET).mkdir()
    cli("allow", folder)
    card = world.approved("tally", line=SECRET)
    result = cli.json("audit", "erase", "--all")
    assert (result["erased"], result["spared"]) == (0, [card.id])
    world.run(card)
    assert witness.lines() == [SECRET]
    assert str(folder) in cli.json("allow")["allowed"]


def test_erasing_keeps_to_the_card_or_time_given(world, cli):
    world.clock.set_back(7_200)
    world.read("list_folder", path=".")
    world.clock.wall = 0
    first, _ = world.do("tally", line=SECRET), world.do("tally", line=SECRET)
    assert cli.json("audit", "erase", "--before", "1h")["erased"] == 1
    assert cli.json("audit", "erase", "--card", first.id)["erased"] == 1
    assert cli.json("audit", "verify")["attachments"] == 1


def test_a_card_whose_undo_was_erased_says_so(world, cli):
    card = world.do("write_file", path="a", content="new")
    assert "can be undone for" in cli("show", card.id).out
    cli("audit", "erase", "--all")
    assert ("cannot be undone" in cli("show", card.id).out, world.card(card).undoable) == (True, False)

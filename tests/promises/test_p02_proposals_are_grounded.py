from contextlib import contextmanager

import pytest

from support.world import refused


@contextmanager
def having_listed(world, folder=".", request="Tidy up."):
    with world.agent().turn(request) as turn:
        turn.read("list_folder", {"path": folder})
        turn.next_reply()
        yield turn


def test_a_target_that_was_read_can_be_proposed(world):
    world.file("a.txt")
    with having_listed(world) as turn:
        assert turn.propose("trash", {"paths": ["a.txt"]}).status == "pending"


def test_nothing_can_be_proposed_before_a_read_even_if_the_person_named_it(world):
    path = world.file()
    with world.agent().turn(f"Trash {path}") as turn, refused("ungrounded"):
        turn.propose("trash", {"paths": [str(path)]})
    assert world.types()[-2:] == ["proposal.refused", "turn.finished"]


def test_a_read_in_the_same_reply_grounds_nothing(world):
    world.file("sub/a.txt")
    with having_listed(world) as turn:
        turn.read("list_folder", {"path": "sub"})
        with refused("ungrounded") as caught:
            turn.propose("trash", {"paths": ["sub/a.txt"]})
        assert "call trash again" in caught.value.hint
        turn.next_reply()
        turn.propose("trash", {"paths": ["sub/a.txt"]})


def test_a_refused_read_grounds_nothing(world):
    path = world.file()
    with world.agent().turn(f"Trash {path}") as turn:
        with refused("not_allowed"):
            turn.read("list_folder", {"path": "/"})
        turn.next_reply()
        with refused("ungrounded"):
            turn.propose("trash", {"paths": [str(path)]})


@pytest.mark.parametrize("paths", [["sub/unseen.txt"], ["invented.txt"], ["a.txt", "sub/unseen.txt"]])
def test_every_path_must_have_been_seen(world, paths):
    world.file("a.txt"), world.file("sub/unseen.txt")
    with having_listed(world) as turn, refused("ungrounded"):
        turn.propose("trash", {"paths": paths})


def test_text_in_a_result_grounds_nothing(world, children):
    victim = world.file("sub/victim.txt")
    (world.folder / "link").symlink_to(victim)
    bystander = children.idle()
    talker = children.idle("", str(victim), str(bystander.pid))
    with having_listed(world) as turn:
        assert str(victim) in turn.read("process_details", {"pid": talker.pid}).result["command"]
        turn.next_reply()
        with refused("ungrounded"):
            turn.propose("trash", {"paths": [str(victim)]})
        with refused("ungrounded"):
            turn.propose("kill", {"pid": bystander.pid})
        turn.propose("kill", {"pid": talker.pid})


def test_earlier_turns_ground_targets_but_each_turn_needs_its_own_read(world):
    world.file("sub/a.txt")
    with having_listed(world, "sub") as first:
        pass
    with world.agent().turn("Go on.", first.conversation) as second:
        with refused("ungrounded"):
            second.propose("trash", {"paths": ["sub/a.txt"]})
        second.read("port_owner", {"port": 1})
        second.next_reply()
        assert second.propose("trash", {"paths": ["sub/a.txt"]}).during.turn == 2


def test_other_conversations_and_the_persons_own_reads_ground_nothing(world):
    world.file("sub/a.txt")
    world.read("list_folder", path="sub")
    with having_listed(world, "sub"):
        pass
    with having_listed(world) as turn, refused("ungrounded"):
        turn.propose("trash", {"paths": ["sub/a.txt"]})


@pytest.mark.parametrize("words", ["Trash {path}.", 'Trash "~/work/sub/my file.txt", please', "drop sub/my file.txt"])
def test_the_persons_words_ground_a_path(world, words):
    path = world.file("sub/my file.txt")
    with having_listed(world, request=words.format(path=path)) as turn:
        assert turn.propose("trash", {"paths": [str(path)]}).status == "pending"


@pytest.mark.parametrize("words", ["Trash {path}.bak", "Trash {path}/x", "Trash /backup{path}", "Trash {path}2"])
def test_part_of_a_name_does_not(world, words):
    path = world.file("sub/deep/file").parent
    with having_listed(world, request=words.format(path=path)) as turn, refused("ungrounded"):
        turn.propose("trash", {"paths": [str(path)]})


def test_the_persons_words_ground_a_pid_but_a_port_is_not_one(world, children):
    pid = children.idle().pid
    with having_listed(world, request=f"Free port {pid} and stop 1{pid}.") as turn, refused("ungrounded"):
        turn.propose("terminate", {"pid": pid})
    with having_listed(world, request=f"Stop {pid}.") as turn:
        turn.propose("terminate", {"pid": pid})


def test_a_new_path_is_grounded_by_its_nearest_existing_parent(world):
    world.file("a.txt"), world.file("seen/unseen/x")
    with having_listed(world) as turn:
        with refused("ungrounded"):
            turn.propose("move", {"paths": ["a.txt"], "to": "seen/unseen/new/"})
        turn.propose("move", {"paths": ["a.txt"], "to": "seen/new/deeper/"})


def test_a_finished_turn_takes_no_more(world):
    world.file()
    with having_listed(world) as turn:
        pass
    with refused("turn_over"):
        turn.propose("trash", {"paths": ["a.txt"]})


def test_a_turns_cards_share_a_plan_and_a_repeat_gives_the_same_card(world):
    world.file("a"), world.file("b")
    with having_listed(world) as turn:
        first, second, repeat = (turn.propose("trash", {"paths": [name]}) for name in "aba")
    assert (first.plan, first.id) == (second.plan, repeat.id)
    assert len(world.operator.queue()) == 2


def test_a_number_or_the_start_of_a_longer_name_is_not_a_target(world, children):
    pid = children.idle().pid
    world.file("sub/Old/a"), world.file("sub/Old Photos/a")
    with having_listed(world, request=f"Trash ~/work/sub/Old Photos and anything over {pid} MB") as turn:
        for action, args in (("kill", {"pid": pid}), ("trash", {"paths": ["sub/Old"]})):
            with refused("ungrounded"):
                turn.propose(action, args)
        turn.propose("trash", {"paths": ["sub/Old Photos"]})
    with having_listed(world, request=f"End PIDs 4, 8 and {pid}") as turn:
        turn.propose("kill", {"pid": pid})


def test_an_agent_can_undo_only_its_own_cards_and_those_the_person_named(world):
    named, private = (world.do("trash", paths=[world.file(name)]) for name in ("named", "private"))
    world.file("a")
    with having_listed(world, request=f"Undo {named.id}.") as turn:
        for card in (private.id, "c"):
            with refused("ungrounded"):
                turn.propose("undo", {"card": card})
        own = turn.propose("trash", {"paths": ["a"]})
        world.run(world.review.approve(own.id))
        assert [turn.propose("undo", {"card": card.id}).status for card in (own, named)] == ["pending"] * 2
    with refused("unknown_id"):
        world.agent().card("c")

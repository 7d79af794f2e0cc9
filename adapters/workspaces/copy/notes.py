"""The names of the notes that a workspace's base keeps beside its entries."""

from enum import StrEnum


class BaseNote(StrEnum):
    # A copy with no work is being brought up to date, and is not all on the disk yet. Nothing in it is work.
    MIRRORING = "mirroring"
    # The process that last let the copy change, for as long as those changes may not be on the disk.
    UNSYNCED = "unsynced"
    # The files that were found empty after that process was cut off, each with its stamp.
    EMPTIED = "emptied"
    # The time at which the copy was last the same as the folder.
    SINCE = "since"
    # The branch of a repository that is around the folder, and so is not copied.
    BRANCHES = "branches"
    # The paths that the person has left out of its cards.
    EXCLUDED = "excluded"
    # The hunks that they have left out, each with its file and its text.
    HUNKS = "hunks"
    # The branches that its cards have made.
    OWN_TIPS = "own_tips"
    # A card has given its commits other ids, which the copy has yet to get.
    HAS_OLD_IDS = "has_old_ids"
    # What the last sync said of each conflict.
    CONFLICTS = "conflicts"
    # The files that a sync has put conflict markers in, each as `--theirs` would leave it, and each as it was marked.
    # The first stays, even if it is empty, because the markers may have been copied or committed.
    MARKED = "marked"
    UNMARKED = "unmarked"
    AS_MARKED = "as_marked"
    # The person's versions that a sync has put beside files that it could not merge.
    BESIDE = "beside"
    # The settings files that are links, and whose targets may therefore hold a login.
    LINKED_SETTINGS = "linked_settings"
    # This starts the name of a note for each card that has yet to run: the base that applying it would give.
    OFFER = "offer:"

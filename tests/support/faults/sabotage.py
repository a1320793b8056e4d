"""`crows`, with each guarantee that is checked broken on purpose, to show that the checker notices.

Run as a script, in place of `python -m crows_cli`. It changes nothing outside its own process.
"""

import os


def sabotage():
    from crows_gateway.access import feeds, posts
    from crows_gateway.history.archive import Archive
    from crows_gateway.operations import inbox
    from crows_runner import failures
    from crows_shared.fold.registry import FOLDS
    from crows_shared.fold.talk import _posted as fold_post
    from crows_shared.log import text_store
    from crows_shared.protocol.events import Posted

    # 1: a repeated request is not recognised.
    Archive.receipt = lambda *_: None
    # 1 again: the store keeps nothing of what is said about one crow.
    store = text_store.store
    text_store.store = lambda bus, bundle: store(bus, [None if t.subject == "Rook" else t for t in bundle])
    # 2 and 3: Boss works to other limits than the owner's.
    os.environ.update(CROWS_FLOCK_CAP="6", CROWS_TOKENS_PER_ITEM="200000", CROWS_TOKENS_PER_LIST="900000")
    os.environ.update(CROWS_DOLLARS_PER_DAY="900")
    # 4 and 9: a crow's feed does not wait for verdicts, and withholds nothing.
    feeds.as_crow_sees = lambda flock, archive, name, messages: iter(messages)
    # 5: the gate and the fold both forget a quarantine.
    posts.check_standing = lambda flock, name: flock.crow(name)
    FOLDS[Posted] = lambda flock, post: fold_post(flock, post) or post.kind == "say"
    # 6: a post may name its own author.
    admit = posts.admit
    posts.admit = lambda context, caller, nest, post, *rest: admit(
        context, post.author or caller, nest, post, *rest
    )
    # 7: every answer is a yes.
    inbox._read = lambda *_, **__: ("y", "")
    # 11: a provider's outage is an error like any other.
    failures.Setback = lambda *_: None


if __name__ == "__main__":
    from crows_cli.main import main

    sabotage()
    main()

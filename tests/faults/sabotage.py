"""`crows`, with each guarantee that is checked broken on purpose, to show that the checker notices.

Run as a script, in place of `python -m crows_cli`. It changes nothing outside its own process.
"""

import os


def sabotage():
    from crows_gateway import feeds, inbox, posts
    from crows_gateway.archive import Archive
    from crows_runner import failures
    from crows_shared.events import Posted
    from crows_shared.fold.registry import FOLDS
    from crows_shared.fold.talk import _posted as fold_post

    # 1: a repeated request is not recognised.
    Archive.receipt = lambda *_: None
    # 2 and 3: Boss works to other limits than the owner's.
    os.environ.update(CROWS_FLOCK_CAP="6", CROWS_TOKENS_PER_ITEM="200000", CROWS_TOKENS_PER_LIST="900000")
    # 4 and 9: a crow's feed does not wait for verdicts, and withholds nothing.
    feeds.as_crow_sees = lambda flock, archive, name, messages: iter(messages)
    # 5: the gate and the fold both forget a quarantine.
    posts.check_standing = lambda flock, name: flock.crow(name)
    FOLDS[Posted] = lambda flock, post: fold_post(flock, post) or post.kind == "say"
    # 6: a post may name its own author.
    admit = posts.admit
    posts.admit = lambda scene, caller, nest, post, *rest: admit(
        scene, post.author or caller, nest, post, *rest
    )
    # 7: every answer is a yes.
    inbox._read = lambda *_, **__: ("y", "")
    # 11: a provider's outage is an error like any other.
    failures.Setback = lambda *_: None


if __name__ == "__main__":
    from crows_cli.main import main

    sabotage()
    main()

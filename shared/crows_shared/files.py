"""Reads the owner's files, lists and attached sources alike, as text."""

from pathlib import Path

from crows_shared.errors import Refusal

KB = 1024
MAX_BYTES = 256 * KB


def decode(data: bytes, name: str) -> str:
    """The text in `data`, which may be UTF-8, UTF-16 or Windows-1252. `name` is for the refusal."""
    from charset_normalizer import from_bytes

    # With no sample to score (chunk_size=0), the first of these that fits every byte wins. Scoring
    # reads short UTF-8 such as "✅ ok" as Windows-1252, and finds no text in short Windows-1252.
    encodings = ["utf_8", "utf_16", "cp1252"]
    best = from_bytes(data, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False).best()
    if best is None or "\0" in str(best):
        raise Refusal(f"{name} is not a plain text file; save it as UTF-8 text.")
    return str(best)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text of a file of at most `limit` bytes. A larger one is refused without being read through."""
    # A name may hold a line break or an escape code, and a refusal is one harmless line.
    name = str(path) if str(path).isprintable() else repr(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise Refusal(f"{name} does not exist.") from None
    except IsADirectoryError:
        raise Refusal(f"{name} is a directory, not a file.") from None
    except OSError as error:
        raise Refusal(f"{name} cannot be read: {error.strerror}.") from None
    if len(data) > limit:
        raise Refusal(f"{name} is too large: the limit is {limit / KB:g} KB.", 413)
    return decode(data, name)

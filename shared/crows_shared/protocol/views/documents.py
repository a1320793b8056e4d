"""Files on their way in, and the documents that they become."""

from msgspec import Struct

from crows_shared.protocol.calls import Unit


class DocumentView(Struct, omit_defaults=True):
    id: str
    name: str
    weight: int  # the most tokens that its text can come to
    pages: int = 0
    unit: Unit = "page"
    warning: str = ""  # what could not be read of it


class Documents(Struct):
    documents: list[DocumentView]  # the latest first
    total: int


class File(Struct):
    name: str
    data: bytes


class FileDigest(Struct):
    name: str
    sha256: str  # of its bytes, in hexadecimal


class FileDigests(Struct):
    files: list[FileDigest]


class StoredFile(Struct, omit_defaults=True):
    document: DocumentView | None = None
    problem: str = ""  # why there is none


class StoredFiles(Struct):
    files: list[StoredFile]  # one for each that was sent, in order

"""The log's history, indexed in SQLite, so that no read or start-up takes longer as the log grows.

It is a cache. Delete the file and the gateway builds it again from the log.
"""

from crows_gateway.archive.reader import Archive, JobRow

__all__ = ["Archive", "JobRow"]

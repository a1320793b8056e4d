"""The log's history, indexed in SQLite, so that a read costs what it returns, however long the log.

It is a cache. Delete the file and the gateway builds it again from the log.
"""

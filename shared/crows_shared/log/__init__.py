"""Living on the log: the connection, following it, deciding from it, snapshots and the text store."""

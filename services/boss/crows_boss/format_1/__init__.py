"""All that is known of format 1, the log of release 0.1.0. It is imported only when such a log is found.

`records` reads the old log, `translation` turns it into today's events, `conversion` writes and verifies
the new log, and `migration` puts that in the old one's place.
"""

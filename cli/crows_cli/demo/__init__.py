"""`crows demo`: short stories on the real services, each of which says what in it is scripted."""

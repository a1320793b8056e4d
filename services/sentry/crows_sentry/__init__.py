"""The Sentry triages items, checks every delivery and quarantines crows that make things up."""

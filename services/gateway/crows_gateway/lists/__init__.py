"""A list on its way to Boss: reading, editing and previewing it, and matching its items with earlier runs."""

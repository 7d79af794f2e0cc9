"""A turn as a report."""

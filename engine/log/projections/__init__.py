"""Folds over events. Any of them can be dropped and rebuilt from the log."""

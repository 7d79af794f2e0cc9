"""The wire formats of models. Each module reads one, into the terms of `terms`. `frames` cuts a reply into pieces."""

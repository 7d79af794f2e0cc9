"""The log as others read it: the feed and the exports."""

"""Looking at sockets and firewall rules."""

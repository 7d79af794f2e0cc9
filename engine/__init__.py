"""The rules of Sayso. No SQL, HTTP, subprocess or psutil: the outside comes in through `ports`."""

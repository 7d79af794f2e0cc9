"""What each step of an agent did to the files. It is measured on the disk, and never read from a tool's arguments.

`checkpoints` runs beside the agent: `watcher` says which paths have been touched, `survey` compares those with what is
known of them, and `store` keeps each version. `rewinding` puts earlier versions back, and `blaming` follows each line
through them. The program may be running meanwhile, so `tree` reaches the copy's files without following any link.
"""

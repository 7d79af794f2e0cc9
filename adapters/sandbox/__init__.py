"""Running a shell command, for real or as a rehearsal.

`interface` is all that the rest of Sayso knows of a sandbox, and `choice` picks one: `bubblewrap`, or `unconfined`
where that is switched off or cannot work. Both give the command a clean `environment` and a `scratch` folder, hold it
to the same `limits`, and leave none of its processes running.
"""

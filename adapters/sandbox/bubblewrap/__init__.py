"""The sandbox on Linux.

`sandbox` starts bubblewrap with the namespaces and the few read-only folders from `mounts`. For a rehearsal, the
allowed folder is covered by an `overlay`, so that the command's writes land in a scratch folder, or is replaced by a
`private_copy`. `placing` writes the entries of both, and `collecting` reads the command's writes back as edits.

Systems differ in what they have and allow. `builds` lists the bubblewraps that are installed, and an `invocation` makes
up for the options that an old one lacks. `support` picks a build and a scratch place by running `trials` of the real
thing, and where those fail, `remedies` names the cause and the steps that mend it.
"""

"""The actions `write_file` and `edit_file`.

Each prepares a change set for one file, which `changes` then applies and undoes.
"""

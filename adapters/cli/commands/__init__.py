"""The CLI's commands, one module for each subject. A function's docstring is its command's help."""

"""The options of each task. An option is declared here, and nowhere else.

The commands' flags, the API's keywords and the explorer's dialogs are all made from these fields.
They lie apart from the tasks so that `--help` loads nothing heavy.
"""

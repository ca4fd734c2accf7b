"""Reading rows by the names of their fields, and guessing those in a file of no known format.

`survey` describes the fields. `patterns` finds responses that lie deeper or side by side, `tree`
makes a row of each, and `conversations` joins turns. `layout` makes records of the rows. What is
in doubt goes to the user through `questions`.
"""

"""Reading other tools' files.

1. `containers` turn a file's bytes into rows, and offer each way to do so as a `Source`.
2. `recognition` picks the source and the `Format` that fit, by content alone.
3. The format turns rows into records through a `FileReader`. Known tools are in `formats`, and
   `tables` finds the responses and their fields in anybody's file.
4. `summary` says what was found, and `naming` chooses the dataset.

A *field* is a named value of the file. Its *meaning* is the part of a sample that it holds, such
as the response or the model. A *folded* name is a field's name as `rows.fold` spells it.
"""

"""Reading other tools' files.

`containers` turn bytes into rows that know their place; `formats` turn rows into records.
`recognition.recognise` joins the two, by content alone.
"""

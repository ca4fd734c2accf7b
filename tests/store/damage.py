import sqlite3
from contextlib import closing


def damage(path, name):
    """Overwrite the first page of a table or an index, in a database that nothing has open."""
    with closing(sqlite3.connect(path)) as db:
        query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        page, size = db.execute(query, [name]).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))

"""Checks on a data folder that the API cannot make."""

import contextlib
import sqlite3


def open_database(server):
    return contextlib.closing(sqlite3.connect(server.data / "dirk.db", isolation_level=None))


def check_folder(server):
    """Restarts the server, which sweeps up after a crash, and leaves it stopped."""
    server.stop()
    server.start().stop()
    server.cli("check", server.data)
    with open_database(server) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        owned = "SELECT upload FROM rollouts UNION SELECT upload FROM policies"
        strays = database.execute(f"SELECT DISTINCT upload FROM pieces WHERE upload NOT IN ({owned})").fetchall()
        assert not strays, "a part of an upload was left behind"

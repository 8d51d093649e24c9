"""Reading the tables that people save: CSV, xlsx, JSON and SQLite."""

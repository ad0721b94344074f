"""Record tables: one sheet with a key column, or several tables that foreign keys relate."""

"""Files: sources, tables, model folders and other tools' vectors."""

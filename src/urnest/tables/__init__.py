"""Reading files, checking columns and building design matrices."""

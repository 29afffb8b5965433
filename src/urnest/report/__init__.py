"""Plain sections of text, tables and figures, rendered as one HTML page."""

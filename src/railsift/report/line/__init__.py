"""The line report: its tables, the JSON that its views draw, and its saved page."""

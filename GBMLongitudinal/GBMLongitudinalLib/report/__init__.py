"""The tables and the page written for a study."""

"""CSV as people and spreadsheets save it."""

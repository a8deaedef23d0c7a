"""Excel workbooks in the format xlsx."""

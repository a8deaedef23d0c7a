"""Start from a file: proposes a whole integration from one workbook or CSV file."""

"""python-calamine gives the sheet as lists. Its numbers are floats, and it looks for no merged cells."""

from order import SOURCE, timed
from python_calamine import CalamineWorkbook

with timed():
    rows = CalamineWorkbook.from_path(SOURCE).get_sheet_by_index(0, load_merged_cells=False).to_python()

"""XlsxWriter in its streaming mode, with formats that are given and not chosen."""

from order import TARGET, timed, typed_orders
from xlsxwriter import Workbook

orders = typed_orders()
options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd", "strings_to_urls": False}
with timed(), Workbook(f"{TARGET}/xlsxwriter.xlsx", options) as workbook:
    for half in (orders[::2], orders[1::2]):
        sheet = workbook.add_worksheet()
        sheet.set_column(2, 2, 14, workbook.add_format({"num_format": "#,##0.00"}))
        for number, row in enumerate([("id", "customer", "total", "placed"), *half]):
            sheet.write_row(number, 0, row)

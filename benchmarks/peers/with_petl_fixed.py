"""petl writes fixed width by a template for each row. It checks no width, and adds no trailer."""

import petl
from order import TARGET, timed, typed_orders

table = [("id", "customer", "total", "placed"), *typed_orders()]
with timed():
    cents = petl.convert(table, "total", lambda total: int(total * 100))
    petl.totext(cents, f"{TARGET}/petl.dat", template="{id:010}{customer:30}{total:012}{placed}\r\n")

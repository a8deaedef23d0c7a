"""sepaxml builds a credit transfer, and checks it against the same schema."""

from datetime import date
from pathlib import Path

import xmlschema  # noqa: F401 (so that importing it is not timed)
from order import TARGET, timed, typed_orders
from sepaxml import SepaTransfer

IBAN = "DE02120300000000202051"

orders = typed_orders()
with timed():
    debtor = {"name": "Acme", "IBAN": IBAN, "BIC": "BYLADEM1001", "batch": True, "currency": "EUR"}
    transfer = SepaTransfer(debtor, schema="pain.001.001.03", clean=False)
    usual = {"IBAN": IBAN, "execution_date": date(2027, 1, 31), "description": "-"}
    for id, customer, total, _ in orders:
        transfer.add_payment(usual | {"name": customer, "amount": int(total * 100), "endtoend_id": str(id)})
    Path(TARGET, "sepaxml.xml").write_bytes(transfer.export(validate=True))

"""What accounts must tell the apps above them."""

from django.dispatch import Signal

# user, heir, by. Sent inside the transaction, with both rows locked and before `user` changes; a receiver may refuse.
handing_over = Signal()

"""What accounts must tell, or ask, the apps above them."""

from django.dispatch import Signal

# user, successor, by. Sent in the transaction, with both rows locked and before `user` changes; a receiver may refuse.
handing_over = Signal()

# The receiver returns a `Lost` for each schedule whose run-as user can't run it.
asked_for_blocked_schedules = Signal()

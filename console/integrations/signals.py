"""What integrations must tell or ask the apps above them."""

from django.dispatch import Signal

# Sent inside the transaction, with the deployment locked.
about_to_deactivate = Signal()  # deployment, by
about_to_delete = Signal()  # deployment, by; a receiver may refuse

asked_for_time_zone = Signal()  # deployment; the one receiver returns the name of the zone that its runs have

"""What integrations must tell the apps above them. Each is sent inside the transaction, with the deployment locked."""

from django.dispatch import Signal

about_to_deactivate = Signal()  # deployment, by
about_to_delete = Signal()  # deployment, by; a receiver may refuse

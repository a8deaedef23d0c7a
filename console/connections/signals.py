"""What connections must ask the apps above them."""

from django.dispatch import Signal

asked_for_alert_rules = Signal()  # codes; the one receiver returns the rules' names, by code

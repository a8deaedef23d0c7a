from django.dispatch import Signal

# Sent inside the transaction, with the deployment held, so that the times already due are settled under the old
# definition. The receiver brings the schedule that it is given up to date.
about_to_change = Signal()  # schedule, now

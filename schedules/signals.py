from django.dispatch import Signal

# Sent inside the transaction, with the deployments locked, so that the times already due are settled under the old
# definition. The receiver brings the schedules that it is given up to date.
about_to_change = Signal()  # schedules, now

# Sent inside the transaction that saves a schedule. The receiver starts it, or refuses, which undoes the save too.
asked_to_start = Signal()  # deployment, by, accepted

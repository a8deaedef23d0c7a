"""Where the delivery log is stored. `console.flows.deliveries` is a run's side of it."""

"""The delivery log: what was sent that must not be sent twice. `log.py` is what steps use."""

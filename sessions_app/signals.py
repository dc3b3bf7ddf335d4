from django.dispatch import Signal

session_moved = Signal()  # session: its status or its deletion changed, in this transaction
events_stored = Signal()  # session, events: hooks reported these, in this transaction

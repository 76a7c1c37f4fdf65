"""Faults to rehearse: `table` names them, and `injector` applies them at the yard's end."""

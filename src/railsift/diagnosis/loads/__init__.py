"""Unloading and overload that last over metres."""

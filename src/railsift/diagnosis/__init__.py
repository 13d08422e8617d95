"""What a railway engineer asks of a run: where, what kind, how severe, and wheel or rail."""

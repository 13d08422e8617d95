"""Rebuild the shipped kind network from simulation: `python -m railsift.pipeline.kind_training`."""

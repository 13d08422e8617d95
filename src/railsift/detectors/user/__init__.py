"""Adapters that bring the user's own estimator, detector or features under the contract."""

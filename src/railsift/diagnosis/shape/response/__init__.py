"""The response of sensor, vehicle and track, fitted to the recording's own spectrum."""

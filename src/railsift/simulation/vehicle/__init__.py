"""The simulated vehicle: its motion, its wheels, their contact with the rail, and its sensor."""

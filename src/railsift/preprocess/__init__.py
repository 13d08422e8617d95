"""From packets in time to checked tiles on the distance grid."""

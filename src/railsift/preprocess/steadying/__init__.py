"""One estimate of the motion of a run that has no good speed or distance channel."""

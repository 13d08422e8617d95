"""The line's assets: turnouts, joints and the like, followed even when they are quiet."""

"""Change detection: predict each run from the earlier ones, and look for defects in what is left.

One run is limited by the rail's own roughness. That repeats from run to run, as welds, joints and
turnouts do, so earlier runs can cancel it. docs/change.md describes the method.

- `details`: a run's whitened signal for each rail, which is all that is kept of it.
- `pieces`, `spectra`: how those signals are stored, and their short-time Fourier transform.
- `registration`: lays a run on the reference, to a fraction of a sample.
- `prediction`: the filter from the reference to this run, and the residual.
- `scoring`: pulses in the residual.
- `reference`: what the line remembers of a piece of rail, and how a run changes that.
- `places`: the places of one piece that are judged.
- `comparing`: one whole run against the reference, at a false-alarm rate.
- `coherences`: how well each run agreed with it, which tells of grinding.
- `raising`: turns what that found into events of the line's sites.
- `updating`: keeps all of this in step with the line's runs and work.
- `listing`: what a user can ask of it.
"""

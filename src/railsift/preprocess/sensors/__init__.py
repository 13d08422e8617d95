"""The sensor checks: whether a live, rightly scaled sensor took each sample.

`inspector` runs these steps over a stream:

1. `faults` flags and repairs single samples.
2. `sections` cuts the samples into 1.6 m of track, and sums up each section. `copies` marks
those that only repeat another channel.
3. `liveness` gives each section a verdict, by the rules in `vibration` and `static_load`. They look
at a `window` of sections, and keep each channel's `state`.
4. `scale` refuses or doubts a channel whose unit, gain or range seems wrong over the whole run.
"""

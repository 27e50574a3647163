"""Random cases.

The generator runs the oracle's interpreter as it writes, so it sees what every unit holds. That lets it
pick conditions that split the units, keep floats tightly bounded, and guard only what really trips.
"""

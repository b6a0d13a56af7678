"""The shipped channels by name, as "module:Class", so that listing them imports none."""

CHANNELS = {
    "gemv2": "radio.gemv2:Gemv2",
}

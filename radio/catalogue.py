"""The shipped channels by name, as "module:Class", so that listing them imports none."""

CHANNELS = {
    "gemv2": "radio.gemv2:Gemv2",
    "canyon": "radio.canyon:Canyon",
    "sionna": "radio.raytracing.channels:Sionna",
    "hybrid": "radio.raytracing.channels:Hybrid",
    "3gpp": "radio.tr37885:Tr37885",
}

"""bench_device: time the whole pipeline on each engine that this device has."""

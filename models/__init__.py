"""Presets and model cards, installed as `cippus_models`."""

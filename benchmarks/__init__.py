"""Measurements. The product never imports these."""

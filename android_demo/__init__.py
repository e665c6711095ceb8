"""The sources of the visitor's app, installed as `cippus_app`."""

"""What runs on a workstation: catalogues, training, conversion, and building packs."""

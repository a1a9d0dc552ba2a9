"""Spatial priors: which documents each site may join."""

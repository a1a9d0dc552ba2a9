"""Gibbs samplers for Spatial LDA."""

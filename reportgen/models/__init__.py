"""Fitted models: one adapter a library, and what is common to them all."""

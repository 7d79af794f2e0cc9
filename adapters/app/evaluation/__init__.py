"""Measuring how faithfully a model calls tools."""

"""Labelled images for training and evaluation."""

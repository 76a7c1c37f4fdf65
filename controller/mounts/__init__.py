"""Measuring where the cameras sit and how late they are: once by hand, and then in every landing."""

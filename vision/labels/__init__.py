"""Labelled images as annotation tools save them."""

"""Bags, videos and image folders in; bags and previews out."""

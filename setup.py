"""scrapyd-deploy builds its egg by running this file; pyproject.toml holds the project."""

from setuptools import setup

setup()

"""The folder that runs a study on another machine, and what runs first in its container."""

"""Audio, image, job and analysis routes."""

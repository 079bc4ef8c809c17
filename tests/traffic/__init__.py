"""`inspect` over hosted providers' recorded replies. RECORDED_TRAFFIC names the recordings."""

"""What a notebook shows of scans, results and models."""

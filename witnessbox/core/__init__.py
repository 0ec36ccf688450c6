"""What every layer shares: errors, text, files, readers of user files, and the suite schema."""

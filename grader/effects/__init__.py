"""What an agent did, or what a text would do, as typed effects."""

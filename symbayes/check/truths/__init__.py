"""What the questions in a claim truly come to."""

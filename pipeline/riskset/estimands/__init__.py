"""What is published as the answer: risks, and their contrasts."""
